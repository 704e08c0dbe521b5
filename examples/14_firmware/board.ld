MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 128K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 32K
}
ENTRY(reset)

SECTIONS {
  .text : { LONG(stack_top) KEEP(*(.vectors)) *(.text*) } > flash
  .rodata : { *(.rodata*) . = ALIGN(4); } > flash
  .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > ram
  stack_bottom = bss_end;
  stack_top = ORIGIN(ram) + LENGTH(ram);
  .init_array : { KEEP(*(.init_array*)) } > flash
  ASSERT(SIZEOF(.init_array) == 0, "Nothing runs constructors here: make globals constinit")
  /DISCARD/ : { *(.ARM.exidx*) }
}
