load("//bazel:examples.bzl", "cpp_examples")

cpp_examples(
    name = "interop",
    blocks = [
        "tensor_proto",
        "onnx",
        "torch",
    ],
    page = "//:docs/interop.md",
)

cpp_examples(
    name = "stages",
    blocks = [
        "built_in",
        "own",
    ],
    page = "//:docs/stages.md",
)
