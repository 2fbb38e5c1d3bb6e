config_setting(
    name = "opt",
    values = {"compilation_mode": "opt"},
    visibility = ["//visibility:public"],
)

# The tool that stoker_dataset runs. Point it at an installed one to skip the build, or to cross-compile.
label_flag(
    name = "pack_tool",
    build_setting_default = "//:tool",
    visibility = ["//visibility:public"],
)
