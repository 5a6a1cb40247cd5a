package secrets

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestOrdinaryVariablesPassUntouched(t *testing.T) {
	for _, name := range []string{"github.env", "gitlab.env"} {
		environ := readEnviron(t, name)
		s := collect(t, Options{Environ: environ})
		if !slices.Equal(s.Environ(), environ) {
			t.Errorf("%s: the environment changed; withheld: %v", name, s.Withheld())
		}
		wantShown(t, s, environ...)
	}
}

func TestSecretVariables(t *testing.T) {
	const plain = "made-up-canary" // only its name or its place gives it away
	random, key := randomValue("random", 32), privateKey("deploy")
	keyLine := strings.Split(key, "\n")[2]
	account, _ := json.Marshal(map[string]string{
		"type": "service_account", "project_id": "shop-prod", "private_key": key,
	})

	cases := map[string]string{
		"DEPLOY=ghp_" + randomValue("gh", 36):                     "ghp_" + randomValue("gh", 36),
		"MAPS=" + random:                                          random,
		"SIGNING=/" + random + "+x":                               "/" + random + "+x",
		"DB_PASSWORD=/x9!kq&zz":                                   "/x9!kq&zz",
		"DB_PASSWORD=supersecret":                                 "supersecret",
		"DB_PASSWORD=84920571936402":                              "84920571936402",
		`API_TOKEN="` + plain + `"`:                               plain,
		"API_TOKEN= " + plain + "\r\n":                            plain,
		"API_KEYS=" + random + "," + randomValue("second", 20):    randomValue("second", 20),
		"AUTH_HEADER=Bearer " + plain:                             plain,
		"REGISTRY_AUTH=" + inBase64("ci:"+plain):                  plain,
		"BUNDLE_GEMS__EXAMPLE__COM=ci:" + plain:                   plain,
		"DATABASE_URL=postgres://app:" + plain + "@db/app":        plain,
		"DATABASE_URL=postgres://app:p%40ss%2F77@db/app":          "p@ss/77",
		"DATABASE_URL=postgres://app:p@ss#77?@db/app":             "p@ss#77?",
		"DATABASE_URL=postgres://app:ab/cd+77@db.example.com/app": "ab/cd+77",
		`DATABASE_URL=postgres://app:a"<b 77@db/app`:              `a"<b 77`,
		"CACHE=redis://:" + plain + "@cache:6379":                 plain,
		"DB=app:" + plain + "@tcp(db:3306)/app":                   plain,
		"DB=Server=db;User Id=sa;Password=ab&cd,77;Encrypt=true":  "ab&cd,77",
		"DB=jdbc:mysql://db/app?user=a&password=" + plain + "&x=": plain,
		"DB=host=db password='" + plain + "' sslmode=require":     plain,
		"REMOTE=https://" + random + "@git.example.com/a.git":     random,
		"NOTIFY=https://chat.example.com/hooks/118/" + random:     random,
		"OTEL_EXPORTER_OTLP_HEADERS=x=1,api-key=" + plain:         plain,
		"EXTRA=Authorization: Bearer " + plain + "-2027":          plain + "-2027",
		"EXTRA=X-Api-Key: " + plain:                               plain,
		"PUBLISH=upload --token " + plain + " dist":               plain,
		"DEPLOY=" + key: keyLine,
		"DEPLOY=" + strings.ReplaceAll(key, "\n", "\r\n"):    keyLine,
		"DEPLOY=" + strings.ReplaceAll(key, "\n", `\n`):      keyLine,
		"GCP=" + string(account):                             keyLine,
		"GCP=" + inBase64(string(account)):                   keyLine,
		"GCP=" + wrap(inBase64(string(account)), 76, "\n"):   keyLine,
		"DOTENV=NODE_ENV=production\nDB_PASSWORD=" + plain:   plain,
		"SECRETS=NODE_ENV=production\nDB_PASSWORD=" + plain:  plain,
		"WALLET_MNEMONIC=first line here\nsecond line there": "second line there",

		"GIT_CONFIG_PARAMETERS='http.extraheader'='AUTHORIZATION: basic " + inBase64("x:"+plain) + "'": plain,
		`DOCKER_AUTH_CONFIG={"auths":{"r.example.com":{"auth":"` + inBase64("ci:"+plain) + `"}}}`:      plain,
	}
	for _, name := range strings.Fields(`GITHUB_TOKEN CI_JOB_TOKEN CI_REGISTRY_PASSWORD AWS_SECRET_ACCESS_KEY
		PGPASSWORD MYSQL_PWD npm_config__authToken TF_VAR_db_pass ORG_GRADLE_PROJECT_signingKey SENTRY_DSN GH_PAT
		API_KEY_PROD TOKEN2 INPUT_KEY CACHE_PASS PRIVATE_KEY_BODY SLACK_WEBHOOK_URL AZURE_STORAGE_CONNECTION_STRING
		SYSTEM_ACCESSTOKEN ACTIONS_RUNTIME_TOKEN github-token`) {
		cases[name+"="+plain] = plain
	}

	for entry, secret := range cases {
		name, _, _ := strings.Cut(entry, "=")
		t.Run(name, func(t *testing.T) {
			s := collect(t, Options{Environ: []string{"CI=true", entry}})
			if !slices.Equal(s.Environ(), []string{"CI=true"}) || !slices.Equal(s.Withheld(), []string{name}) {
				t.Errorf("%q: commands get %q", entry, s.Environ())
			}
			wantHidden(t, s, secret)
			wantShown(t, s, "NODE_ENV=production", "service_account", "shop-prod", "AUTHORIZATION: basic",
				"-----BEGIN PRIVATE KEY-----")
		})
	}
}

// Nothing but its look tells such a value from a name, so a few must get through.
func TestMostRandomValuesLookLikeKeys(t *testing.T) {
	for length, atLeast := range map[int]int{20: 900, 32: 970, 40: 985} {
		keys := 0
		for i := range 1000 {
			if looksLikeKey(randomValue(strings.Repeat("x", i), length)) {
				keys++
			}
		}
		t.Logf("%d of 1000 values of %d characters", keys, length)
		if keys < atLeast {
			t.Errorf("want at least %d", atLeast)
		}
	}
}

func TestWithheldButNotRedacted(t *testing.T) {
	for _, entry := range []string{
		"POSTGRES_PASSWORD=postgres", "ADMIN_PASSWORD=Administrator", "DB_PASS=1234", "DB_PASS=1234567890",
		"OPENAI_API_KEY=ollama", "KEY_ROTATION=v1.22.3", "NODE_AUTH_TOKEN=XXXXX-XXXXX-XXXXX-XXXXX",
		"AUTH_SERVER=https://login.example.com", "DB=postgres://app:swordfish@db.example.com/app",
		"DB=postgres://admin:admin@db.example.com/app",
		"GOOGLE_APPLICATION_CREDENTIALS=/home/runner/work/gha-creds.json", "DB_PASSWORD_FILE=/run/secrets/db",
		"GITHUB_ENV=/tmp/set_env", "GITHUB_PATH=/tmp/add_path", "GITHUB_OUTPUT=/tmp/set_output",
		"GITHUB_STATE=/tmp/state", "GITHUB_STEP_SUMMARY=/tmp/summary", "GITLAB_ENV=/tmp/gitlab_runner_env",
		"SSH_AUTH_SOCK=/tmp/agent.1", "ACTIONS_ID_TOKEN_REQUEST_URL=https://run.example.com/idtoken",
		"QCR_MODEL=example-model-2", "BASH_ENV=/tmp/rc",
	} {
		s := collect(t, Options{Environ: []string{entry}})
		if len(s.Environ()) > 0 {
			t.Errorf("commands get %q", s.Environ())
		}
		wantShown(t, s, entry)
	}
}

func TestCopiesOfASecretAreWithheld(t *testing.T) {
	s := collect(t, Options{Environ: []string{
		"DB_PASSWORD=runner1", "COPY=runner1", "ENCODED=" + inBase64("user=runner1"), "LOGIN=/bin/login -p runner1",
		"HOME=/home/runner1",
	}})
	if want := []string{"HOME=/home/runner1"}; !slices.Equal(s.Environ(), want) {
		t.Errorf("commands get %q, want %q", s.Environ(), want)
	}
}

func TestAddWithholdsToo(t *testing.T) {
	environ := []string{"TRACKER=made-up-canary", "KEPT=made-up-canary"}
	s := collect(t, Options{Environ: environ, PassEnv: []string{"KEPT"}})
	if len(s.Withheld()) > 0 {
		t.Fatalf("withheld before Add: %v", s.Withheld())
	}
	s.Add("Bearer made-up-canary")
	if !slices.Equal(s.Environ(), []string{"KEPT=made-up-canary"}) || !slices.Equal(s.Withheld(), []string{"TRACKER"}) {
		t.Errorf("commands get %q", s.Environ())
	}
	wantHidden(t, s, "made-up-canary")
}

func TestAddWithholdsGitSettingsToo(t *testing.T) {
	harmless := GitSetting{"safe.directory", "*"}
	environ := GitEnviron([]GitSetting{{"tracker.id", "made-up-canary"}, harmless})
	s := collect(t, Options{Environ: environ})
	if !slices.Equal(s.Environ(), environ) {
		t.Fatalf("before Add, commands get %q", s.Environ())
	}
	s.Add("made-up-canary")
	if !slices.Equal(s.Environ(), GitEnviron([]GitSetting{harmless})) {
		t.Errorf("commands get %q", s.Environ())
	}
	if !slices.Equal(s.Withheld(), []string{"GIT_CONFIG_VALUE_0"}) {
		t.Errorf("withheld: %q", s.Withheld())
	}
}

func TestPassEnv(t *testing.T) {
	key, second, token := randomValue("key", 24), "made-up-second-key", randomValue("token", 24)
	environ := []string{
		"OPENAI_API_KEY=" + key, "JUDGE=" + second, "ALIAS=" + key, "HEADER=Bearer " + inBase64(second),
		"IN_PATH=/keys/" + key, "NPM_TOKEN=" + token,
		"PIP_INDEX_URL=https://ci:" + token + "@packages.example.com/simple",
	}
	var names []string
	for name := range newEnvironment(environ) {
		names = append(names, name)
	}
	s := collect(t, Options{Environ: environ, PassEnv: names, ModelKeyVariables: []string{"JUDGE"}})
	if want := environ[5:]; !slices.Equal(s.Environ(), want) {
		t.Errorf("commands get %q, want %q", s.Environ(), want)
	}
	wantHidden(t, s, key, second, token)
}

func TestVariablesKeepWhatIsNotSecret(t *testing.T) {
	const password = "made-up-canary"
	for _, c := range []struct{ entry, want, mirrors string }{
		{"PIP_INDEX_URL=https://ci:%s@py.example.com/simple", "https://py.example.com/simple", "py.example.com:443"},
		{"npm_config_registry=http://ci:%s@JS.example.com:4873/", "http://JS.example.com:4873/", "js.example.com:4873"},
		{"GOPROXY=https://a.example.com,https://ci:%s@b.example.com|direct",
			"https://a.example.com,https://b.example.com|direct", "a.example.com:443 b.example.com:443"},
		{"CARGO_REGISTRIES_OWN_INDEX=sparse+https://ci:%s@rs.example.com/",
			"sparse+https://rs.example.com/", "rs.example.com:443"},
		{"UV_INDEX=own=https://ci:%s@py.example.com/simple", "own=https://py.example.com/simple", "py.example.com:443"},
		{"https_proxy=http://ci:%s@proxy.example.com:3128", "http://proxy.example.com:3128", ""},
		{"HTTP_PROXY=ci:%s@proxy.example.com:3128", "proxy.example.com:3128", ""},
		{"MAVEN_OPTS=-Xmx2g -Dhttps.proxyPassword=%s -Dx=y", "-Xmx2g -Dx=y", ""},
	} {
		name, _, _ := strings.Cut(c.entry, "=")
		s := collect(t, Options{Environ: []string{strings.Replace(c.entry, "%s", password, 1)}})
		if !slices.Equal(s.Environ(), []string{name + "=" + c.want}) {
			t.Errorf("%s: commands get %q", c.entry, s.Environ())
		}
		for _, mirror := range strings.Fields(c.mirrors) {
			if !slices.Contains(s.Mirrors(), mirror) {
				t.Errorf("%s: %s is not among the mirrors %v", c.entry, mirror, s.Mirrors())
			}
		}
		if slices.Contains(s.Mirrors(), "proxy.example.com:3128") {
			t.Errorf("%s: a proxy counts as a mirror", c.entry)
		}
		wantHidden(t, s, password)
	}
}

func TestGitSettingsAreRenumbered(t *testing.T) {
	token := randomValue("git", 24)
	s := collect(t, Options{Environ: []string{
		"GIT_CONFIG_COUNT=3",
		"GIT_CONFIG_KEY_0=http.https://git.example.com/.extraheader",
		"GIT_CONFIG_VALUE_0=AUTHORIZATION: basic " + inBase64("x-access-token:"+token),
		"GIT_CONFIG_KEY_1=safe.directory", "GIT_CONFIG_VALUE_1=*",
		"GIT_CONFIG_KEY_2=url.https://ci:made-up-canary@git.example.com/.insteadOf",
		"GIT_CONFIG_VALUE_2=git@git.example.com:",
	}})
	want := []string{
		"GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*",
		"GIT_CONFIG_KEY_1=url.https://git.example.com/.insteadOf", "GIT_CONFIG_VALUE_1=git@git.example.com:",
		"GIT_CONFIG_COUNT=2",
	}
	if !slices.Equal(s.Environ(), want) {
		t.Errorf("commands get %q, want %q", s.Environ(), want)
	}
	wantHidden(t, s, token, "made-up-canary")
}

func TestVariableThatNpmrcNeedsIsLeftEmpty(t *testing.T) {
	workspace := writeFiles(t, map[string]string{".npmrc": "//js.example.com/:_authToken=${NPM_TOKEN}\n"})
	environ := []string{"NPM_TOKEN=made-up-canary", "OTHER_TOKEN=made-up-other"}
	s := collect(t, Options{Environ: environ, Workspace: workspace})
	if want := []string{"NPM_TOKEN="}; !slices.Equal(s.Environ(), want) {
		t.Errorf("commands get %q, want %q", s.Environ(), want)
	}
}

func FuzzVariable(f *testing.F) {
	for _, entry := range readEnviron(f, "gitlab.env") {
		f.Add(entry)
	}
	f.Add("PIP_INDEX_URL=https://a:b/c-12345@h/ --token x-123456")
	f.Add(`A_SECRET={"a":{"password":"x\ny-123456"}}`)
	f.Fuzz(func(t *testing.T, entry string) {
		s := collect(t, Options{Environ: []string{entry}})
		for _, passed := range s.Environ() {
			if _, value, _ := strings.Cut(passed, "="); !isPath(value) && s.ContainsSecret([]byte(value)) {
				t.Errorf("commands get %q, which holds a secret", passed)
			}
		}
	})
}
