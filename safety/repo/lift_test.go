package repo

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// gitServer only records how each request was authorised.
type gitServer struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newGitServer(t *testing.T) *gitServer {
	f := &gitServer{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Values("Authorization")
		if len(given) == 0 {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, token, _ := r.BasicAuth()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.seen = slices.Repeat([]string{token}, len(given))
	}))
	t.Cleanup(f.Close)
	return f
}

// tokenSent returns the token that git gives the remote, once for each header that holds it.
func (g *gitServer) tokenSent(f *fixture, env ...string) string {
	_, _ = f.try(f.dir, `GIT_TERMINAL_PROMPT=0 git ls-remote origin`, env...)
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := g.seen
	g.seen = nil
	return joined(seen)
}

func basicAuth(token string) string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
}

// checkouts set a token up as the CI platforms do. Files outside the checkout are in ../runner.
var checkouts = map[string]string{
	"GitHub header": `git config "http.$URL/.extraheader" "AUTHORIZATION: basic $BASIC"`,
	"GitHub include": `file="$BASE/runner/git-credentials-$TOKEN_NAME.config"
		git config -f "$file" "http.$URL/.extraheader" "AUTHORIZATION: basic $BASIC"
		git config "includeIf.gitdir:$PWD/.git.path" "$file"
		git config includeIf.gitdir:/github/workspace/.git.path /github/runner_temp/git-credentials-1.config`,
	"GitLab URL":       `git remote set-url origin "http://gitlab-ci-token:$TOKEN@${URL#http://}/o/r.git"`,
	"GitLab insteadOf": `git config "url.http://gitlab-ci-token:$TOKEN@${URL#http://}.insteadOf" "$URL"`,
	"GitLab include": `
		git config -f ../runner/ext.conf "url.http://gitlab-ci-token:$TOKEN@${URL#http://}.insteadOf" "$URL"
		git config include.path ../../runner/ext.conf`,
	"helper": `git config credential.helper "!f() { echo username=u; echo password=$TOKEN; }; f"`,
	"CRLF and tabs": `printf '[HTTP "%s/"] ExtraHeader\t= "Authorization: Basic %s" ; note\r\n[user]\r\nname = n' \
		"$URL" "$BASIC" >> .git/config`,
}

func (f *fixture) checkOut(g *gitServer, script, token string) {
	f.Helper()
	f.sh(`mkdir -p ../runner; git config remote.origin.url "$URL/o/r.git"`+"\n"+script,
		"URL="+g.URL, "TOKEN="+token, "BASIC="+basicAuth(token), "TOKEN_NAME="+token[:3])
}

// simulateKill ends a run as a kill does.
func simulateKill(run *Run) {
	run.closed = true
	run.lock.Close()
	run.folder.lock.Close()
}

func TestCheckoutToken(t *testing.T) {
	for name, script := range checkouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, g := newFixture(t, committed), newGitServer(t)
			f.checkOut(g, script, secret)
			f.sh(`chmod 640 .git/config`)
			config := f.contents(f.dir)[".git/config"]
			equal(t, "token before", g.tokenSent(f), secret)

			run := f.begin()
			equal(t, "token in the run", g.tokenSent(f), "")
			equal(t, "token when unconfined", g.tokenSent(f, run.UnconfinedEnv()...), secret)
			equal(t, "known as a secret", slices.Contains(run.Secrets(), secret), true)
			equal(t, "in the facts", strings.Contains(joined(run.repo.Facts().Remotes)+run.repo.Name, secret), false)
			readable := f.sh(`grep -rlE "` + secret + "|" + basicAuth(secret) + `" . || true
				git config -l | grep runner || true; git status --short`)
			equal(t, "where commands read", readable, "")
			equal(t, "violations", f.violations(run), "")
			f.must(run.Close())
			equal(t, "config", f.contents(f.dir)[".git/config"], config)
			equal(t, "mode", stampOf(f.dir+"/.git/config").perm(), 0o640)
			equal(t, "left in the state folder", f.sh(`ls -A ~/.qcr/state`), "")

			run = f.begin()
			f.sh(`git config user.email kept@example.invalid`)
			equal(t, "violations", f.violations(run), "")
			f.must(run.Close())
			equal(t, "token after the config changed", g.tokenSent(f), secret)
			equal(t, "the change", f.sh(`git config user.email`), "kept@example.invalid")

			simulateKill(f.begin())
			equal(t, "token after a kill", g.tokenSent(f), "")
			run = f.begin()
			equal(t, "repairs", len(run.Repairs()), 2)
			equal(t, "token in the next run", g.tokenSent(f), "")
			f.must(run.Close())
			equal(t, "token after the next run", g.tokenSent(f), secret)
		})
	}
}

func TestARepairKeepsALaterJobsToken(t *testing.T) {
	for _, name := range []string{"GitHub header", "GitHub include", "GitLab URL", "GitLab insteadOf"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, g := newFixture(t, committed), newGitServer(t)
			f.checkOut(g, checkouts[name], secret)
			simulateKill(f.begin())
			f.checkOut(g, checkouts[name], "newer-token")
			f.must(f.begin().Close())
			equal(t, "token", g.tokenSent(f), "newer-token")
		})
	}
}

func TestARepairLeavesANewCloneAlone(t *testing.T) {
	t.Parallel()
	f, g := newFixture(t, committed), newGitServer(t)
	f.checkOut(g, checkouts["GitHub header"], secret)
	simulateKill(f.begin())
	f.sh(`rm -rf .git; git init -q`)
	f.must(f.begin().Close())
	equal(t, "config", f.sh(`git config -l | grep -c extraheader || true`), "0")
}

func TestSubmodulesShareTheToken(t *testing.T) {
	t.Parallel()
	f, g := newFixture(t, withSubmodule), newGitServer(t)
	f.checkOut(g, checkouts["GitHub header"]+"\ncd lib\n"+checkouts["GitHub header"], secret)
	want := f.contents(f.dir)
	run := f.begin()
	equal(t, "readable", f.sh(`grep -rl extraheader . || true`), "")
	equal(t, "sent once", g.tokenSent(f, run.UnconfinedEnv()...), secret)
	f.must(run.Close())
	f.sameContents(f.contents(f.dir), want)
}

func TestUnconfinedEnv(t *testing.T) {
	t.Parallel()
	const hook = `printf '#!/bin/sh\ntouch ../ran\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`
	f, g := newFixture(t, committed+hook), newGitServer(t)
	const helper = `git config credential.helper '!f() { echo username=u; echo "password=${CI_JOB_TOKEN}"; }; f'`
	f.checkOut(g, helper, secret)
	run := f.begin("CI_JOB_TOKEN="+secret, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=job")
	env := run.UnconfinedEnv()
	equal(t, "token", g.tokenSent(f, env...), secret)
	equal(t, "the job's own settings", f.sh(`git commit -qm x --allow-empty; git log -1 --format=%an`, env...), "job")
	equal(t, "the hook ran", host.Exists(f.base+"/ran"), false)
	f.sh(`git commit -qm x --allow-empty; test -e ../ran`)
}

func TestConfigWithoutCredentialsIsNotWritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`git remote add origin ssh://git@host/o/r; git remote add b https://me@host/r
		git config http.extraheader 'X-Trace: 1'; git config credential.helper store; git config include.path ../team
		git config -f team user.name n`)
	before := stampOf(f.dir + "/.git/config")
	run := f.begin()
	f.must(run.Close())
	equal(t, "config", stampOf(f.dir+"/.git/config"), before)
	equal(t, "secrets", joined(run.Secrets()), "")
}

func TestReadOnlyCheckoutKeepsItsTokenAndSaysSo(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can write anywhere")
	}
	f := newFixture(t, committed+`git config http.extraheader "Authorization: Bearer `+secret+`"; chmod a-w .git`)
	defer f.sh(`chmod u+w .git`)
	run := f.begin()
	equal(t, "told", strings.Contains(joined(run.Repairs()), "commands can read the git credentials"), true)
	equal(t, "secrets", joined(run.Secrets()), secret)
	f.must(run.Close())
}
