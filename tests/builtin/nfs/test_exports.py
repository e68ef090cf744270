def test_a_folder_that_another_file_exports_is_not_called_absent(sandbox):
    sandbox.write("work/exports.d/data.exports", "/srv/data *(ro)\n")

    def absent(name):
        [result] = sandbox.call("state.single", "nfs_export.absent", name, exports=f"{sandbox.work}/exports").values()
        return result["result"], "data.exports" in result["comment"]

    assert (absent("/srv/data"), absent("/srv/other")) == ((False, True), (True, False))
