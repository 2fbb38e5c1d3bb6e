"""Rules for workspaces that use Stoker."""

def _pack_impl(ctx):
    dataset = ctx.actions.declare_directory(ctx.label.name)
    args = ctx.actions.args().add("pack")
    args.add_all(ctx.files.srcs, expand_directories = False)
    for target, name in ctx.attr.names.items():
        args.add_all(target.files, format_each = name.replace("%", "%%") + "=%s", expand_directories = False)
    args.add("-o", dataset.path).add_all(ctx.attr.options)
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [args],
        inputs = ctx.files.srcs + ctx.files.names + ctx.files.data,
        outputs = [dataset],
        mnemonic = "StokerPack",
        progress_message = "Packing %{label}",
    )
    return [DefaultInfo(files = depset([dataset]), runfiles = ctx.runfiles([dataset]))]

_pack = rule(
    implementation = _pack_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "names": attr.label_keyed_string_dict(allow_files = True),
        "options": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
        # In the target's configuration, the tool shares the library's objects with the program that reads the dataset.
        "_tool": attr.label(default = "//bazel:pack_tool", allow_files = True, executable = True, cfg = "target"),
    },
)

def stoker_dataset(name, srcs = [], named_srcs = {}, data = [], options = [], **kwargs):
    """Packs files into a dataset, as a cached build step. List it in a target's `data`.

    Args:
      name: also the name of the dataset's folder, which `$(rootpath :name)` finds.
      srcs: the SOURCE arguments of `stoker pack`.
      named_srcs: its NAME=SOURCE arguments, as a dict from a field's name to a list of labels.
      data: files that the sources refer to, such as the index beside a token file.
      options: further arguments, such as ["--compress", "zstd"].
      **kwargs: common attributes, such as visibility.
    """
    names = {}
    for field, labels in named_srcs.items():
        for label in labels:
            if label in names:
                fail("%s: %s is in named_srcs twice" % (name, label))
            names[label] = field
    _pack(name = name, srcs = srcs, names = names, data = data, options = options, **kwargs)
