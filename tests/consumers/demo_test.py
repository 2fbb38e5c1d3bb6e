"""Runs `./dev demo` on a user's own file."""


def test_the_demo_takes_a_file_relative_to_the_current_folder(run, root, tmp_path):
    rows = 1000
    (tmp_path / "my digits-idx1-ubyte").write_bytes(b"\0\0\x08\x01" + rows.to_bytes(4, "big") + bytes(rows))
    output = run(root / "dev", "demo", "digit=my digits-idx1-ubyte", cwd=tmp_path)
    assert "rows/s" in output.partition("$ stoker bench")[2]
    assert "digit" in output.partition("$ stoker info")[2]
