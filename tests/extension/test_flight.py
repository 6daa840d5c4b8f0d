import pytest

import workbench as wb


def test_a_remote_query_sees_no_notebook_variables(shell):
    shell.user_ns["least"] = 1
    assert shell.run_line_magic("aql", "FOR s IN stores LIMIT @least RETURN 7").to_list() == [7]
    with wb.default_workspace().serve() as server:
        remote = wb.connect(server.address, token=server.token)
        assert "stores" not in remote.tables().to_arrow()["name"].to_pylist()
        with pytest.raises(wb.QueryError, match="no table named `stores`"):
            remote.aql("FOR s IN stores RETURN s")
        with pytest.raises(wb.QueryError, match="no value for `@least`"):
            remote.aql("RETURN @least")


def test_a_server_and_a_connection_show_their_tables(shell):
    with wb.Workspace().serve({"<b>shops": shell.user_ns["stores"]}) as server:
        remote = wb.connect(server.address, token=server.token)
        for subject in (server, remote):
            shown, _ = shell.display_formatter.format(subject)
            assert "&lt;b&gt;shops" in shown["text/html"]
            assert f"1 table at {server.address}" in shown["text/plain"]
            assert server.token not in str(shown)
    assert "closed" in shell.display_formatter.format(server)[0]["text/plain"]
    assert "cannot be reached" in shell.display_formatter.format(remote)[0]["text/plain"]
