package safety

import (
	"path"
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

const dependencyFolders = "node_modules bower_components vendor .venv venv site-packages .tox .nox .pnpm-store __pypackages__ .terraform"

func inDependency(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return shell.In(dependencyFolders, name) })
}

func isOutput(name string) bool {
	const output = dependencyFolders + " build _build .build dist out target bin obj coverage htmlcov tmp .cache __pycache__ .*_cache .hypothesis " +
		".nyc_output .next .nuxt .turbo .parcel-cache .svelte-kit .gradle .eggs .egg-info .coverage .pyc .o .a .so .class .test .out .log .tmp .bak .orig"
	return shell.In(output, name) || shell.In(output, path.Ext(name))
}
