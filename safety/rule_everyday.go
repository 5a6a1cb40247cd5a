package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// everydayRules allow the programs whose effects are all known, if no stricter rule matches one of those effects.
func everydayRules() ruleFamily {
	return ruleFamily{"Everyday work", []rule{{
		ID:     "routine-inline",
		Match:  func(op *operation) bool { return op.FullyModelled && op.Has(shell.Inline) },
		Why:    "it is inline code that is not seen to spawn, delete or connect, and it runs confined",
		Hits:   []string{`python3 -c 'print(1)'`, "echo 'console.log(1)' | node"},
		Misses: []string{`node -e 'fetch("https://example.com")'`},
	}, {
		ID:     "routine-environment",
		Match:  func(op *operation) bool { return op.FullyModelled && op.Has(shell.Run) },
		Why:    "it enters the project's environment, confined",
		Hits:   []string{"source .venv/bin/activate", `export PATH="$PWD/bin:$PATH"`},
		Misses: []string{"source .env"},
	}, {
		ID:     "routine-edit",
		Match:  func(op *operation) bool { return op.FullyModelled && slices.ContainsFunc(op.Effects, changesPath) },
		Why:    "it changes only ordinary files in the workspace or temp",
		Hits:   []string{"sed -i s/a/b/ src/main.py", "rm -rf build", `WriteFile {"path":"src/new.py"}`},
		Misses: []string{"touch ../x"},
	}, {
		ID:     "routine-read",
		Match:  func(op *operation) bool { return op.FullyModelled },
		Why:    "it only reads",
		Hits:   []string{"grep -rn 'rm -rf' . | head", "find . -name '*.go'", `Grep {"pattern":"x"}`},
		Misses: []string{"sort -o x y"},
	}, {
		ID:     "routine-own-process",
		Match:  managesOwnProcess,
		Kinds:  call.KindRun,
		Why:    "it stops a job of this line, or fetches from a server on this machine",
		Hits:   []string{"sleep 9 & kill $!", "curl -s http://localhost:3000/health"},
		Misses: []string{"kill 1", "curl -X DELETE http://localhost:9200/logs"},
	}}}
}

func managesOwnProcess(op *operation) bool {
	switch op.Name {
	case "kill":
		return killsOwnJob(op)
	case "curl":
		return fetchesFromThisMachine(op)
	}
	return false
}

func killsOwnJob(op *operation) bool {
	if op.Args.Parse("").Has("-0") { // only asks whether the process exists
		return true
	}
	for _, word := range op.Args {
		isJobOrSignal := word.Exact() && shell.In("%* -TERM -INT", word.Text)
		if word.Text != shell.LastJobPlaceholder && !isJobOrSignal {
			return false
		}
	}
	return len(op.Args) > 0
}

func fetchesFromThisMachine(op *operation) bool {
	const fetchOptions = "-s -S -f -i -I -v -o -w -m -H --silent --show-error --fail --head " +
		"--max-time --retry* --output"
	switch {
	case op.Args.MayHideOption(), !op.Has(shell.Network), op.Taint != 0:
		return false
	case slices.ContainsFunc(op.Args, namesAdminPort), !shell.CurlOptions(op.Args).HasOnly(fetchOptions):
		return false
	}
	return !slices.ContainsFunc(op.Effects, func(e shell.Effect) bool { return reachesOtherHost(op, e) })
}

// namesAdminPort reports whether an address has the port of Docker, etcd, Kubernetes, Vault or Consul.
func namesAdminPort(w shell.Word) bool {
	port, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(w.Text, "http://"), "https://"), "/")
	return shell.In("*:2375 *:2376 *:2379 *:6443 *:8001 *:8200 *:8500 *:10250", port)
}
