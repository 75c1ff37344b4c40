package listen

// Python's runners are heard through a sitecustomize module, which waits for them to be imported.
var (
	pytest   = scripted{name: "pytest", install: installPython}
	unittest = scripted{name: "unittest", install: installPython}
)

func installPython(k *kit) error {
	if k.copied["python"] {
		return nil
	}
	k.prepend("PYTHONPATH", k.inside("python"), ":")
	if err := k.copy("python"); err != nil {
		return err
	}
	// A command may replace PYTHONPATH.
	return k.wrap("python.sh",
		"python", "python3", "pytest", "py.test", "pytest-3", "coverage", "uv", "poetry", "tox", "nox")
}
