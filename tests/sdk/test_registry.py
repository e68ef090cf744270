from natron.sdk import registry


def test_a_folder_left_beside_a_subject_of_one_file_holds_no_modules(tmp_path, monkeypatch):
    (tmp_path / "dns/functions/__pycache__").mkdir(parents=True)
    (tmp_path / "dns.py").touch()
    monkeypatch.setattr(registry, "_FOLDER", str(tmp_path))
    assert registry._module_names("dns") == []
    (tmp_path / "dns/__init__.py").touch()
    assert registry._module_names("dns") == ["functions"]
