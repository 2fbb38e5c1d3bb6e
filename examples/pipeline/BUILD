load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@stoker//bazel:defs.bzl", "stoker_dataset")

stoker_dataset(
    name = "train_data",
    named_srcs = {
        "image": ["@fashion_mnist//:train-images-idx3-ubyte.gz"],
        "label": ["@fashion_mnist//:train-labels-idx1-ubyte.gz"],
    },
)

stoker_dataset(
    name = "test_data",
    named_srcs = {
        "image": ["@fashion_mnist//:t10k-images-idx3-ubyte.gz"],
        "label": ["@fashion_mnist//:t10k-labels-idx1-ubyte.gz"],
    },
)

cc_library(
    name = "trainer",
    srcs = [
        "softmax.cc",
        "softmax.h",
        "train.cc",
    ],
    copts = [
        "-std=c++23",
        "-O3",
    ],
    # buildifier: leave-alone
    deps = ["@stoker//:stoker"],
)

# bazel run //:train [none|block|global]
# The program itself takes any two datasets: bazel-bin/train TRAIN TEST [none|block|global]
cc_binary(
    name = "train",
    args = [
        "$(rootpath :train_data)",
        "$(rootpath :test_data)",
    ],
    data = [
        ":test_data",
        ":train_data",
    ],
    deps = [":trainer"],
)
