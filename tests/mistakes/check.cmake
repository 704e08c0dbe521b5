# Compiles SOURCE with its mistake, and demands one short error that contains each "// expect:" line of the file.
execute_process(
  COMMAND ${COMPILER} -std=c++20 -fsyntax-only -DMISTAKE ${FLAGS} ${SOURCE}
  RESULT_VARIABLE status
  ERROR_VARIABLE output)

string(REGEX MATCHALL "\n" lines "${output}")
string(REGEX MATCHALL "error: " errors "${output}")
list(LENGTH lines line_count)
list(LENGTH errors error_count)
message("${output}")

if(status EQUAL 0)
  message(FATAL_ERROR "It compiled.")
elseif(NOT error_count EQUAL 1)
  message(FATAL_ERROR "It gave ${error_count} errors.")
elseif(line_count GREATER MAX_LINES)
  message(FATAL_ERROR "It gave ${line_count} lines.")
elseif(NOT output MATCHES "error: [^\n]*constgrad: ")
  message(FATAL_ERROR "The error is not ours.")
endif()

file(STRINGS ${SOURCE} expectations REGEX "^// expect: ")
string(REGEX REPLACE "([0-9])UL" "\\1" output "${output}")
foreach(expectation IN LISTS expectations)
  string(REPLACE "// expect: " "" text "${expectation}")
  string(FIND "${output}" "${text}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "The error does not say: ${text}")
  endif()
endforeach()
