// Every compile error that the library reports.
//
// A failed check names one of these types, with the facts as template arguments so that the compiler prints them.
// `report` raises the error and yields `Invalid`, which every operation passes on in silence.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/target.hpp"

namespace constgrad {

/// The result of an operation whose mistake has been reported.
struct Invalid {
  constexpr Invalid() = default;
  constexpr Invalid(const auto& /*anything*/) {}
  template <class Anything>
    requires(std::is_arithmetic_v<Anything> || requires { Anything::rank; })
  constexpr operator Anything() const {
    return Anything{};
  }
  template <class Anything>
    requires(!requires { Anything::is_traced; })
  constexpr bool operator==(const Anything& /*other*/) const {
    return false;
  }

  constexpr Invalid operator[](std::size_t /*index*/) const { return {}; }
  constexpr Invalid operator()(const auto&... /*anything*/) const { return {}; }
};

// Labels for the facts.
// clang-format off
template <std::size_t...> struct expected;
template <std::size_t...> struct given;
template <std::size_t...> struct left;
template <std::size_t...> struct right;
template <std::size_t...> struct prediction;
template <std::size_t...> struct target;
template <std::size_t...> struct shape;
template <std::size_t> struct layer;
template <std::size_t> struct limit;
template <std::size_t> struct width;
template <std::size_t> struct heads;
template <std::size_t, std::size_t> struct range;
template <int> struct axis;
template <class> struct expected_type;
template <class> struct given_type;
template <class> struct in_module;
template <class> struct declare;
// clang-format on

template <class... Facts>
inline constexpr bool fits = false;

/// Base of the types below, and of those that users' shape rules return.
struct Mistake {};

namespace mistake {

template <class... Facts>
struct InputWidth : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: wrong input width. Make the input's last size the layer's input width.");
  }
};
template <class... Facts>
struct NeighbouringLayers : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: neighbouring layers disagree. Make this layer's input width the output width of the one before.");
  }
};
template <class... Facts>
struct MatrixProduct : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: cannot multiply these matrices. Make them [..., M, K] and [..., K, N].");
  }
};
template <class... Facts>
struct DotProduct : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: dot takes two vectors of one length. Use matmul for matrices.");
  }
};
template <class... Facts>
struct Broadcast : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: shapes do not broadcast. From the last axis on, make each pair of sizes equal, or one of them 1.");
  }
};
template <class... Facts>
struct Reshape : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: reshape changes the number of elements. Make the products of the sizes equal.");
  }
};
template <class... Facts>
struct SliceBounds : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: slice out of bounds. Keep Begin < End <= the size of the axis, and Step > 0.");
  }
};
template <class... Facts>
struct Concat : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: cannot concatenate. Make all sizes equal except along the joined axis.");
  }
};
template <class... Facts>
struct Axis : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: no such axis. Use an axis from -rank to rank - 1.");
  }
};
template <class... Facts>
struct Operands : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the operation's shape rule does not take these shapes. Change them, or the rule.");
  }
};
template <class... Facts>
struct ZeroSize : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: a size is zero. Make every size at least 1.");
  }
};
template <class... Facts>
struct LiteralLength : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a list in this tensor literal has the wrong length. Write out every element.");
  }
};
template <class... Facts>
struct IndexCount : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: wrong number of indices. Give one for each axis.");
  }
};
template <class... Facts>
struct IndexBounds : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: x[i] is out of bounds. Keep i below the size of the first axis.");
  }
};
template <class... Facts>
struct Assignment : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the value has another shape than its destination. Change one of them, or use a new variable.");
  }
};
template <class... Facts>
struct LostWrite : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this writes to a copy or to a part of something const, which would change nothing. Write "
                  "to a variable, or to x[i], slice, item or part of one.");
  }
};
template <class... Facts>
struct ViewAssignment : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: assigning one writable view to another could copy or rebind. Copy with "
                  "view.assign(other), or declare a new view.");
  }
};
template <class... Facts>
struct TargetShape : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the target's shape differs from the prediction's, and losses never broadcast. Reshape "
                  "one of them.");
  }
};
template <class... Facts>
struct Labels : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: wrong labels. For scores [..., Classes], pass an integer tensor [...].");
  }
};
template <class... Facts>
struct LossNotScalar : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: the loss is not a scalar. Reduce it with cg::sum or cg::mean.");
  }
};
template <class... Facts>
struct MixedPrecision : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: float is mixed with double. Give the model and all arguments one type.");
  }
};
template <class... Facts>
struct IntegerArithmetic : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this needs floating-point numbers. Write 3.0 for 3, or use cg::cast<float>.");
  }
};
template <class... Facts>
struct IntegerResult : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: a traced function's results are real numbers. Write them to tensors of the expected type.");
  }
};

template <class... Facts>
struct Captures : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the function must be a lambda without captures. Pass run-time values as arguments.");
  }
};
template <class... Facts>
struct Arguments : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the function cannot take these arguments. Pass one number, tensor or model for each parameter.");
  }
};
template <class... Facts>
struct Result : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the function returns no number or tensor. Return the result of its maths.");
  }
};
template <class... Facts>
struct Branch : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a traced value has no number yet, so it cannot steer an if or a loop. Use cg::where.");
  }
};
template <class... Facts>
struct RunTimeMember : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: a module has a run-time member. Make it a Parameter, a Buffer, a module or static constexpr.");
  }
};
template <class... Facts>
struct UnlistedMember : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a module has an unlisted member or a constructor. Declare all members in "
                  "BOOST_HANA_DEFINE_STRUCT.");
  }
};
template <class... Facts>
struct ResetSignature : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: initialize cannot call this reset_parameters. Declare it public, as "
                  "reset_parameters(auto& initializer).");
  }
};

template <class... Facts>
struct DerivedForward : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: calling this module would run its base's forward, not its own. Derive it from "
                  "cg::Module<itself>, and make the other module a member.");
  }
};

template <class... Facts>
struct OtherModel : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this optimizer or gradient belongs to another model. Make one for this model's type.");
  }
};
template <class... Facts>
struct Heads : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the heads do not divide the width. Make the width a multiple of their number.");
  }
};
template <class... Facts>
struct AttentionShapes : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: wrong shapes for attention. Pass [..., Queries, Width], [..., Keys, Width], [..., Keys, Values].");
  }
};
template <class... Facts>
struct MaskShape : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the mask does not fit the sequence. Give it one number for each position: [..., Length].");
  }
};
template <class... Facts>
struct Extras : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: unknown optional argument. Pass cg::causal, cg::padding(mask), cg::segments(ids) or a "
                  "dropout key.");
  }
};
template <class... Facts>
struct RepeatedExtra : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: two masks or keys of one kind are given. Pass one; || joins two padding masks.");
  }
};

template <class... Facts>
struct MemorySegments : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: memory_segments needs segments beside it, to say which segment each query belongs to.");
  }
};

template <class... Facts>
struct SequenceLength : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the sequence is longer than the model allows. Shorten it, or enlarge the context.");
  }
};
template <class... Facts>
struct PositionCount : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: float cannot count this many positions exactly. Shorten the last axis, or compute in double.");
  }
};

template <class... Facts>
struct Indices : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: a table is looked up by integers. Pass an integer tensor.");
  }
};
template <class... Facts>
struct SequenceShape : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: wrong shape for a sequence layer. Recurrent layers take [Batch, Time, In], Conv1d "
                  "[Batch, In, Time].");
  }
};
template <class... Facts>
struct Channels : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: FixedBatchNorm normalises axis 1, as in PyTorch. Pass [Batch, Width] or [Batch, Width, Time].");
  }
};

template <class... Facts>
struct StateShape : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the state has the wrong shape. Use the layer's State, and in a scan return the shape "
                  "that came in.");
  }
};
template <class... Facts>
struct Direction : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the vector has the wrong shape. Shape it like the argument for jvp and hvp, and like the "
                  "result for vjp.");
  }
};
template <class... Facts>
struct HigherDerivative : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this operation has no forward-mode or higher derivative. Give it a member plain, or "
                  "declare it linear.");
  }
};
template <class... Facts>
struct ScanOperands : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a scan has too many tensors among its arguments. Pass only the parts of the model that "
                  "its body uses.");
  }
};
template <class... Facts>
struct ShortSequence : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: the sequence is shorter than one window. Lengthen it, or add padding.");
  }
};
template <class... Facts>
struct BlockLength : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a streamed block must hold whole strides. Make its length a multiple of the stride.");
  }
};
template <class... Facts>
struct ExportedModel : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the header was exported from another model. Match its names, shapes, activations and number type.");
  }
};
template <class... Facts>
struct ExportSize : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: too many numbers for a constexpr header. Embed a safetensors file and load it from memory.");
  }
};
template <class... Facts>
struct NotConstant : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the function calls one that is not constexpr, reads a run-time variable, or has far too "
                  "many steps. -DCONSTGRAD_EXPLAIN shows which.");
  }
};
template <class... Facts>
struct GraphSize : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the graph has too many steps. Replace loops over scalars by tensor operations.");
  }
};
template <class... Facts>
struct KeyArithmetic : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a dropout key is used as a number. If fit passed it, the dataset has fewer arrays than "
                  "the loss has arguments.");
  }
};
template <class... Facts>
struct UnreachedDropout : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this layer has dropout, and its forward does not take the key. Write forward(auto x, "
                  "auto... key), and pass key... on.");
  }
};
template <class... Facts>
struct UntakenArgument : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a Sequential would drop this argument. Take all further arguments in the layer's forward "
                  "and pass them on, or leave it out.");
  }
};

template <class... Facts>
struct ForgottenKey : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a key was given, and a layer with dropout runs without it. Pass the key on, or pass "
                  "cg::DropoutKey{} to drop nothing there. -DCONSTGRAD_EXPLAIN shows where.");
  }
};
template <class... Facts>
struct UnusedMask : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a module was given a mask that none of its attention uses. Pass it on, or leave it out. "
                  "-DCONSTGRAD_EXPLAIN shows where.");
  }
};
template <class... Facts>
struct ForwardArguments : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the module's forward cannot take these arguments. For an optional dropout key, write "
                  "forward(auto x, auto... key).");
  }
};
template <class... Facts>
struct WeightsShape : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the weights do not fit the losses. Give them the same first sizes, or 1 for any of those.");
  }
};
template <class... Facts>
struct OneResult : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: a formula or graph shows one result. Return just that one.");
  }
};
template <class... Facts>
struct RowForRow : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: predict needs a model that gives one row for each row.");
  }
};
template <class... Facts>
struct BareAttention : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: cg::attention takes only causal, padding and segments. For dropout or a memory, use "
                  "MultiheadAttention.");
  }
};
template <class... Facts>
struct NotDense : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this part has no int8 form. Quantize dense layers with elementwise activations between "
                  "them, after at most one Standardize.");
  }
};
template <class... Facts>
struct NestedUpdate : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a buffer is updated inside a scan or a nested derivative, where a step cannot keep it. "
                  "Update it outside, or freeze that module.");
  }
};

template <class... Facts>
struct RepeatedUpdate : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a buffer is updated twice in one step, which would lose the first value. Write "
                  "buffer.update([&](auto so_far) { return ...; }).");
  }
};

template <class... Facts>
struct MixesRows : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this operation may mix the rows of the batch, so a team cannot split it. Combine rows "
                  "only by sum, mean or max; give your own operation an axes rule; or train without a team.");
  }
};

template <class... Facts>
struct JoinedRows : Mistake {
  static constexpr auto report() {
    static_assert(
        fits<Facts...>,
        "constgrad: the model may make one row's output depend on other rows or on their number, so predict cannot "
        "choose their batches. Call it on a whole batch; or, for each row alone, use predict<1>.");
  }
};

template <class... Facts>
struct RowCount : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the loss depends on the size of its batch in a way that cannot be followed to another "
                  "number of rows. Use that size only as a * rows + b, or one over that.");
  }
};

template <class... Facts>
struct GpuMaximum : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: a GPU trainer cannot take a maximum over rows. Train on the host.");
  }
};

template <class... Facts>
struct SplitRows : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: a parallel step splits every tensor along its first axis, and these first sizes differ. "
                  "Keep what all rows share in a Buffer.");
  }
};
template <class... Facts>
struct StackBytes : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this call needs too many bytes of stack. Pass a static workspace of the type shown "
                  "first. Where a call takes none, put it in a lambda for cg::evaluate.");
  }
};
template <class... Facts>
struct ResultBytes : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: the result needs too many bytes of stack. Write it to your own tensor: "
                  "cg::evaluate(workspace, result, f, arguments...), with std::tie for several.");
  }
};
template <class... Facts>
struct EagerBytes : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this operation on tensors needs too many bytes of stack. Put it in a lambda f, and call "
                  "cg::evaluate(workspace, result, f, arguments...) with a static cg::InferenceWorkspace<decltype(f), "
                  "Arguments...>.");
  }
};
template <class... Facts>
struct Int8Bytes : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>,
                  "constgrad: this int8 network needs too many bytes of stack. Call cg::predict, or raise "
                  "CONSTGRAD_MAX_STACK_BYTES.");
  }
};

template <class... Facts>
struct WorkspaceBytes : Mistake {
  static constexpr auto report() {
    static_assert(fits<Facts...>, "constgrad: the workspace is too small. Declare it with the type shown.");
  }
};

}  // namespace mistake

inline namespace CONSTGRAD_NAMESPACE {
namespace detail {

/// Reports `Problem` unless `Holds`, and returns `Holds`. The deduced type makes the compiler look at once.
template <bool Holds, class Problem>
constexpr auto require() {
  if constexpr (!Holds) Problem::report();
  return std::bool_constant<Holds>{};
}

}  // namespace detail
}  // namespace CONSTGRAD_NAMESPACE
}  // namespace constgrad
