package secrets

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const password = "made-up-canary"

// credentialFiles maps a path in the home folder to its text. Each holds password.
//
//nolint:lll // data
var credentialFiles = map[string]string{
	".netrc":               "# work\nmachine git.example.com\n  login builder\n  password made-up-canary\n",
	".git-credentials":     "https://builder:made-up-canary@git.example.com\n",
	".aws/credentials":     "[default]\n; rotated in May\naws_secret_access_key = made-up-canary ; current\nregion = eu-west-1\n",
	".docker/config.json":  `{"auths": {"r.example.com": {"auth": "` + inBase64("builder:"+password) + `"}}, "credsStore": "secretservice"}`,
	".kube/config":         "users:\n- name: builder\n  user:\n    token: >-\n      made-up-canary\n    exec: null\n",
	".config/gh/hosts.yml": "git.example.com:\n    oauth_token: made-up-canary # mine\n    user: builder\n",
	".pgpass":              "# host:port:database:user:password\ndb:5432:*:builder:made-up-canary\n",
	".my.cnf":              "[client]\nuser=builder\npassword=\"made-up-canary\"\n",
	".pypirc":              "[own]\nusername = __token__\npassword: made-up-canary\n",
	".vault-token":         "made-up-canary\n",
	".cargo/credentials":   "[registry]\ntoken = 'made-up-canary'\n",
	".terraformrc":         "credentials \"tf.example.com\" {\n  token = \"made-up-canary\"\n}\n",
	".npmrc":               "# Token: ask the team\nregistry=https://js.example.com/\n//js.example.com/:_authToken=made-up-canary\n",
	".yarnrc.yml":          "npmAlwaysAuth: true\nnpmAuthToken: \"made-up-canary\"\n",
	".config/pip/pip.conf": "[global]\nindex-url =\n    https://builder:made-up-canary@py.example.com/simple\n",
	".m2/settings.xml":     "<server>\n<username>builder</username>\n<password>\n made-up-canary\n</password>\n</server>\n",
	".gitconfig":           "[credential \"https://git.example.com/shop\"]\n\thelper = store\n[http]\n\textraHeader = Authorization: Bearer made-up-canary\n",
	".bundle/config":       "---\nBUNDLE_GEMS__EXAMPLE__COM: \"builder:made-up-canary\"\n",

	".gradle/gradle.properties": "org.gradle.jvmargs=-Xmx2g\n#repoPassword=made-up-canary\n",
	".nuget/NuGet/NuGet.Config": "<add key=\"Username\" value=\"builder\" />\n<add key=\"ClearTextPassword\" value=\"made-up-canary\" />\n",
}

func fileEncodings(text string) map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"plain": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": wide,
		"no last newline": strings.TrimSpace(text), "trailing blanks": strings.ReplaceAll(text, "\n", " \t\n"),
	}
}

func TestCredentialFilesAsUsersSaveThem(t *testing.T) {
	for name, text := range credentialFiles {
		for form, saved := range fileEncodings(text) {
			t.Run(name+" "+form, func(t *testing.T) {
				home := writeFiles(t, map[string]string{name: saved})
				environ := []string{"HOME=" + home, "TMPDIR=" + t.TempDir()}
				s := collect(t, Options{Environ: environ})
				wantHidden(t, s, password)
				wantShown(t, s, "builder", "eu-west-1", "secretservice", "ask the team",
					"https://git.example.com/shop", "tf.example.com")
				if !slices.Contains(Stores(environ), filepath.Join(home, name)) {
					t.Error("commands may read the file")
				}
			})
		}
	}
}

func TestAccountHomeCountsBesideHome(t *testing.T) {
	account, environ := writeFiles(t, credentialFiles), []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}
	if slices.Contains(Stores(environ), account+"/.ssh") {
		t.Fatal("the folder is hidden before it is the account's")
	}
	defer func(was func() string) { accountHome = was }(accountHome)
	accountHome = func() string { return account }
	for _, name := range []string{"/.ssh", "/.aws", "/.npmrc", "/.m2/settings.xml"} {
		if !slices.Contains(Stores(environ), account+name) {
			t.Errorf("commands may read %s", name)
		}
	}
	s := collect(t, Options{Environ: environ})
	wantHidden(t, s, password)
	if env := newEnvironment(s.Environ()); env["MAVEN_OPTS"] == "" || env["NPM_CONFIG_USERCONFIG"] != "" {
		t.Errorf("want a stand-in for Maven, which looks there, and none for npm: %q", s.Environ())
	}
}

func TestHarmlessConfigurationStaysReadable(t *testing.T) {
	home := writeFiles(t, map[string]string{
		".gitconfig": "[credential \"https://git.example.com\"]\n\thelper = !gh auth git-credential\n" +
			"[user]\n\tname = Builder\n",
		".npmrc": "# token: see the wiki\n//js.example.com/:_authToken=${NODE_AUTH_TOKEN}\n" +
			"always-auth=true\n",
		".cargo/config.toml": "[registry]\nglobal-credential-providers = [\"cargo:token\"]\n",
		".m2/settings.xml":   "<server><password>${env.MAVEN_PASSWORD}</password></server>",
	})
	environ := []string{"HOME=" + home}
	for _, path := range Stores(environ) {
		if isRegular(path) && strings.HasPrefix(path, home) {
			t.Errorf("%s is hidden", path)
		}
	}
}

func TestFilesThatVariablesLeadTo(t *testing.T) {
	root := writeFiles(t, map[string]string{"db": "ab:cd 77=x\n", "deploy": privateKey("file"), "ca.pem": "public"})
	environ := []string{
		"DB_PASSWORD_FILE=" + root + "/db", "DEPLOY_KEY=" + root + "/deploy", "SSL_CERT_FILE=" + root + "/ca.pem",
	}
	s := collect(t, Options{Environ: environ})
	wantHidden(t, s, "ab:cd 77=x", strings.Split(privateKey("file"), "\n")[3])
	stores := Stores(environ)
	isHidden := func(name string) bool { return slices.Contains(stores, root+"/"+name) }
	if !isHidden("db") || !isHidden("deploy") || isHidden("ca.pem") {
		t.Errorf("hidden: %v", stores)
	}
}

func TestRunnerFilesAreStores(t *testing.T) {
	const id = "7b1f3c52-90ad-4e67-8c21-d5a4e9f0b613"
	temp := writeFiles(t, map[string]string{
		"git-credentials-" + id + ".config": "x", id + ".sh": "x", id + "/go/VERSION": "x",
	})
	stores := Stores([]string{"RUNNER_TEMP=" + temp, "CI_PROJECT_DIR=/builds/api", "NETRC=/dev/null"})
	for path, want := range map[string]bool{
		temp + "/git-credentials-" + id + ".config": true, temp + "/" + id + ".sh": true,
		temp + "/_runner_file_commands": true, "/builds/api.tmp": true, temp + "/" + id: false, "/dev/null": false,
		"/.ssh": false,
	} {
		if slices.Contains(stores, path) != want {
			t.Errorf("%s: hidden = %v", path, !want)
		}
	}
}

func TestWorkspaceFiles(t *testing.T) {
	root := writeFiles(t, map[string]string{
		".env": "export API_KEY='canary-one'\nAPP_NAME=shop-front\nMAPS=" + randomValue("maps", 32) + "\n" +
			"JWT_SECRET=from-template\nBROKEN_KEY='canary-two\nDB_PASSWORD=canary#three # local\n",
		".env.example":      "JWT_SECRET=from-template\n",
		".env.production":   "TOKEN=canary-four",
		"server/.env":       "TOKEN=canary-five",
		"apps/web/.env":     "TOKEN=canary-six",
		"config/master.key": "canary-seven\n",
		".env.test":         "TOKEN=committed-value",
	})
	if err := syscall.Mkfifo(root+"/.env.local", 0o600); err != nil {
		t.Fatal(err)
	}
	s := collect(t, Options{Workspace: root, Tracked: func(path string) bool { return path == root+"/.env.test" }})
	wantHidden(t, s, "canary-one", "canary-two", "canary#three", "canary-four", "canary-five", "canary-six",
		"canary-seven", randomValue("maps", 32))
	wantShown(t, s, "shop-front", "from-template", "committed-value")
}

func TestIsCredentialFile(t *testing.T) {
	for path, want := range map[string]bool{
		"a/.env": true, ".ENV.Production": true, "keys/id_ed25519": true, "gha-creds-1a2b.json": true,
		"prod.tfstate": true, ".env.example": false, ".env.d.ts": false, "id_rsa.pub": false, "env.go": false,
		"credentials.go": false,
	} {
		if IsCredentialFile(path) != want {
			t.Errorf("%s: got %v", path, !want)
		}
	}
}

func TestStandInsKeepAllButTheCredential(t *testing.T) {
	home := writeFiles(t, credentialFiles)
	s := collect(t, Options{Environ: []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "MAVEN_OPTS=-Xmx2g"}})
	env, originals := newEnvironment(s.Environ()), newEnvironment(s.UnconfinedEnv())
	mavenHome := strings.TrimPrefix(env["MAVEN_OPTS"], "-Xmx2g -Duser.home=")
	for path, kept := range map[string]string{
		env["NPM_CONFIG_USERCONFIG"]:                   "registry=https://js.example.com/\n",
		env["PIP_CONFIG_FILE"]:                         "https://py.example.com/simple\n",
		env["GRADLE_USER_HOME"] + "/gradle.properties": "org.gradle.jvmargs=-Xmx2g\n",
		mavenHome + "/.m2/settings.xml":                "<username>builder</username>",
	} {
		if text := readSmall(path); !strings.Contains(text, kept) || strings.Contains(text, password) {
			t.Errorf("the stand-in %q holds %q, want %q and no password", path, text, kept)
		}
	}
	if originals["NPM_CONFIG_USERCONFIG"] != home+"/.npmrc" {
		t.Errorf("unconfined commands get %q", s.UnconfinedEnv())
	}
	if !slices.Contains(s.Mirrors(), "js.example.com:443") || !slices.Contains(s.Mirrors(), "py.example.com:443") {
		t.Errorf("mirrors: %v", s.Mirrors())
	}
	if err := s.Close(); err != nil || isRegular(env["PIP_CONFIG_FILE"]) {
		t.Errorf("Close left the stand-ins: %v", err)
	}
}

func TestGitReadsItsStandIn(t *testing.T) {
	home := writeFiles(t, map[string]string{
		".config/git/config": "[user]\n\temail = builder@example.com\n",
		".gitconfig":         "[user]\n\tname = Builder\n[include]\n\tpath = ~/work.inc\n",
		"work.inc": "[core]\n\tabbrev = 12\n" +
			"[url \"https://ci:made-up-canary@git.example.com/\"]\n\tinsteadOf = own:\n",
	})
	environ := []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	settings := func(environ []string) string {
		git := exec.Command("git", "config", "--list")
		git.Env, git.Dir = environ, home
		out, err := git.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if !strings.Contains(settings(environ), password) {
		t.Fatal("git does not show the password even without a stand-in")
	}
	got := settings(collect(t, Options{Environ: environ}).Environ())
	for _, kept := range []string{
		"builder@example.com", "name=Builder", "abbrev=12", "https://git.example.com/.insteadof=own:",
	} {
		if !strings.Contains(got, kept) || strings.Contains(got, password) {
			t.Errorf("want %q and no password in:\n%s", kept, got)
		}
	}
}

func TestCheckoutIsNoSourceOfMirrors(t *testing.T) {
	workspace := writeFiles(t, map[string]string{".npmrc": "registry=https://js.example.com/\n"})
	o := Options{Environ: []string{"NPM_CONFIG_USERCONFIG=" + workspace + "/.npmrc"}}
	if !slices.Contains(collect(t, o).Mirrors(), "js.example.com:443") {
		t.Fatal("the file names no mirror even outside the checkout")
	}
	o.Workspace = workspace
	if mirrors := collect(t, o).Mirrors(); slices.Contains(mirrors, "js.example.com:443") {
		t.Errorf("mirrors: %v", mirrors)
	}
}

func FuzzCredentialFile(f *testing.F) {
	for _, text := range credentialFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		withoutCredentials(text)
		configMirrors(text)
		s := withValues(t, fileSecrets(text)...)
		for secret := range s.labels {
			if !s.ContainsSecret([]byte(secret)) && !HasPlaceholder(secret) {
				t.Errorf("%q was learned but is not found", secret)
			}
		}
	})
}
