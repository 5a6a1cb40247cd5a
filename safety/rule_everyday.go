package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// everydayRules cover the programs whose effects are all known, once no stricter rule objects to any.
func everydayRules() ruleFamily {
	return ruleFamily{"Everyday work", []rule{{
		ID: "routine-inline", Match: func(s *step) bool { return s.FullyModelled && s.Has(shell.Inline) },
		Why:  "it is inline code that is not seen to spawn, delete or connect, and it runs confined",
		Hits: []string{`python3 -c 'print(1)'`, "echo 'console.log(1)' | node"}, Misses: []string{`node -e 'fetch("https://example.com")'`},
	}, {
		ID: "routine-environment", Match: func(s *step) bool { return s.FullyModelled && s.Has(shell.Run) },
		Why:  "it enters the project's environment, confined",
		Hits: []string{"source .venv/bin/activate", `export PATH="$PWD/bin:$PATH"`}, Misses: []string{"source .env"},
	}, {
		ID: "routine-edit", Match: func(s *step) bool { return s.FullyModelled && slices.ContainsFunc(s.Effects, changes) },
		Why:  "it changes only ordinary files in the workspace or temp",
		Hits: []string{"sed -i s/a/b/ src/main.py", "rm -rf build", `WriteFile {"path":"src/new.py"}`}, Misses: []string{"touch ../x"},
	}, {
		ID: "routine-read", Match: func(s *step) bool { return s.FullyModelled },
		Why:  "it only reads",
		Hits: []string{"grep -rn 'rm -rf' . | head", "find . -name '*.go'", `Grep {"pattern":"x"}`}, Misses: []string{"sort -o x y"},
	}, {
		ID: "routine-own-process", Match: managesOwnProcess, Kinds: call.KindRun,
		Why:  "it stops a job of this line, or fetches from a server on this machine",
		Hits: []string{"sleep 9 & kill $!", "curl -s http://localhost:3000/health"}, Misses: []string{"kill 1", "curl -X DELETE http://localhost:9200/logs"},
	}}}
}

func managesOwnProcess(s *step) bool {
	switch s.Name {
	case "kill":
		o := s.Args.Parse("")
		return o.Has("-0") || len(s.Args) > 0 && !slices.ContainsFunc(s.Args, func(w shell.Word) bool {
			return w.Text != shell.LastJobPlaceholder && (!w.Exact() || !shell.In("%* -TERM -INT", w.Text))
		})
	case "curl":
		return !s.Args.MayHideOption() && s.Has(shell.Network) && s.Taint == 0 && !slices.ContainsFunc(s.Args, namesAdminPort) &&
			shell.CurlOptions(s.Args).HasOnly("-s -S -f -i -I -v -o -w -m -H --silent --show-error --fail --head --max-time --retry* --output") &&
			!slices.ContainsFunc(s.Effects, func(e shell.Effect) bool { return e.Kind == shell.Network && !proxy.IsThisMachine(e.Text) })
	}
	return false
}

// namesAdminPort knows the ports of Docker, etcd, Kubernetes, Vault and Consul.
func namesAdminPort(w shell.Word) bool {
	port, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(w.Text, "http://"), "https://"), "/")
	return shell.In("*:2375 *:2376 *:2379 *:6443 *:8001 *:8200 *:8500 *:10250", port)
}
