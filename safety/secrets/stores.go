package secrets

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// Paths in these lists may start with a variable, and count only where it is set.
const (
	// valueStores hold credentials as text. Their values are redacted too.
	valueStores = `
		$HOME/.netrc $NETRC $HOME/.git-credentials $XDG_CONFIG_HOME/git/credentials
		$HOME/.aws/credentials $HOME/.aws/config $AWS_CONFIG_FILE $HOME/.s3cfg $HOME/.boto
		$XDG_CONFIG_HOME/gcloud/application_default_credentials.json $HOME/.kube/config
		$HOME/.docker/config.json $DOCKER_CONFIG/config.json $HOME/.dockercfg
		$XDG_CONFIG_HOME/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
		$XDG_CONFIG_HOME/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml $XDG_CONFIG_HOME/glab-cli/config.yml $XDG_CONFIG_HOME/hub
		$HOME/.pypirc $XDG_CONFIG_HOME/pypoetry/auth.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
		$HOME/.gem/credentials $HOME/.local/share/gem/credentials $HOME/.composer/auth.json
		$XDG_CONFIG_HOME/composer/auth.json $HOME/.m2/settings-security.xml $HOME/.sbt/.credentials $HOME/.ivy2/.credentials
		$HOME/.pgpass $PGPASSFILE $HOME/.pg_service.conf $HOME/.my.cnf $HOME/.vault-token $HOME/.terraformrc
		$HOME/.terraform.d/credentials.tfrc.json $HOME/.pulumi/credentials.json $HOME/.databrickscfg $HOME/.sentryclirc
		$HOME/.cache/huggingface/token $HOME/.cache/huggingface/stored_tokens $HF_HOME/token $HOME/.kaggle/kaggle.json
		$XDG_CONFIG_HOME/rclone/rclone.conf $XDG_CONFIG_HOME/helm/registry/config.json $XDG_CONFIG_HOME/helm/repositories.yaml
		$HOME/.claude/.credentials.json $HOME/.codex/auth.json $HOME/.gemini/oauth_creds.json $HOME/.qwen/oauth_creds.json
		$HOME/.ssh/id_rsa $HOME/.ssh/id_ecdsa $HOME/.ssh/id_ed25519
		/var/run/secrets/kubernetes.io/serviceaccount/token`

	// opaqueStores are hidden without being read.
	opaqueStores = `
		$HOME/.ssh $HOME/.gnupg $GNUPGHOME $HOME/.aws $HOME/.azure $AZURE_CONFIG_DIR $HOME/.kube $HOME/.oci $HOME/.aliyun
		$XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG $XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud $XDG_CONFIG_HOME/op
		$XDG_CONFIG_HOME/sops $XDG_CONFIG_HOME/netlify $XDG_CONFIG_HOME/.wrangler $XDG_CONFIG_HOME/github-copilot
		$XDG_CONFIG_HOME/configstore/firebase-tools.json $HOME/.fly $HOME/.local/share/com.vercel.cli $DOCKER_CERT_PATH
		$HOME/.password-store $HOME/.local/share/keyrings $HOME/.local/share/python_keyring $HOME/.local/share/uv/credentials
		$HOME/Library/Keychains $HOME/.mylogin.cnf $HOME/.subversion/auth $HOME/.cache/git/credential
		$HOME/.bash_history $HOME/.zsh_history $HOME/.psql_history $HOME/.mysql_history
		$HOME/.mozilla $XDG_CONFIG_HOME/google-chrome
		/etc/shadow /etc/gshadow /etc/ssl/private /etc/apt/auth.conf /etc/apt/auth.conf.d /run/secrets /var/run/secrets
		/kaniko/.docker /etc/gitlab-runner $HOME/.gitlab-runner ${CI_PROJECT_DIR}.tmp $GITLAB_ENV
		$GITHUB_ENV $GITHUB_PATH $GITHUB_OUTPUT $GITHUB_STATE $GITHUB_STEP_SUMMARY
		$RUNNER_TEMP/_runner_file_commands /github/file_commands`

	// storePatterns cover the checkout's token, step scripts with secrets pasted in,
	// the runner's own registration and the machine's SSH keys.
	storePatterns = `
		$RUNNER_TEMP/git-credentials-*.config $RUNNER_TEMP/????????-????-????-????-????????????*
		$RUNNER_TEMP/../../.credentials* $HOME/runners/*/.credentials* $HOME/actions-runner/*/.credentials*
		/etc/ssh/ssh_host_*_key`
)

// Stores returns the absolute paths that commands must not read: credential stores and the
// CI runner's files, whether or not they exist, and configuration files that hold a
// credential. It needs the job's whole environment, and changes nothing.
func Stores(environ []string) []string {
	var paths []string
	for _, env := range newEnvironment(environ).homes() {
		paths = append(paths, env.stores()...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// accountHome is where ssh and the JVM look, whatever HOME says. In a GitHub container job the two differ.
var accountHome = func() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.HomeDir
}

// homes returns env, and one that stands for the account's home folder if that is another.
func (env environment) homes() []environment {
	if home := accountHome(); home != "" && home != env["HOME"] {
		return []environment{env, {"HOME": home}}
	}
	return []environment{env}
}

func (env environment) stores() []string {
	paths := slices.Concat(env.paths(valueStores), env.paths(opaqueStores), env.secretFiles())
	for _, pattern := range env.paths(storePatterns) {
		matches, _ := filepath.Glob(pattern)
		// Setup actions unpack toolchains in folders that are named like the step scripts.
		paths = append(paths, slices.DeleteFunc(matches, func(path string) bool { return !isRegular(path) })...)
	}
	for _, c := range readConfigs(env) {
		if c.holdsCredential() {
			paths = append(paths, c.path)
		}
	}
	return paths
}

// IsCredentialFile reports whether a file of this name holds credentials, wherever it is.
func IsCredentialFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if isTemplate(name) {
		return false
	}
	switch name {
	case ".env", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc", ".my.cnf", ".htpasswd", ".vault-token",
		".dockercfg", ".s3cfg", ".dev.vars", "credentials.json", "credentials.toml", "application_default_credentials.json",
		"kubeconfig", "master.key", "secring.gpg":
		return true
	}
	isSSHKey := hasAnyPrefix(name, "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519") && !strings.Contains(name, ".")
	isDotenv := strings.HasPrefix(name, ".env.") && !hasAnySuffix(name, ".js", ".ts", ".md")
	isAccount := hasAnyPrefix(name, "gha-creds-", "service-account", "service_account", "client_secret") &&
		strings.HasSuffix(name, ".json")
	return isSSHKey || isDotenv || isAccount || hasAnySuffix(name, ".p12", ".pfx", ".ppk", ".kdbx", ".tfstate")
}

func isTemplate(name string) bool {
	return hasAnySuffix(name, ".example", ".sample", ".template", ".dist", ".defaults", ".schema", ".tpl")
}

// paths expands a list of paths, and drops those whose variable is unset.
func (env environment) paths(list string) []string {
	var paths []string
	for entry := range strings.FieldsSeq(list) {
		unset := false
		path := os.Expand(entry, func(name string) string {
			value := env.location(name)
			unset = value == ""
			return value
		})
		// NETRC=/dev/null is a way to turn a file off.
		if !unset && filepath.IsAbs(path) && !isDevice(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

// location returns a variable's value, or the folder that tools use in its absence.
func (env environment) location(name string) string {
	if name == "ACCOUNT_HOME" {
		return accountHome()
	}
	if env[name] != "" || env["HOME"] == "" {
		return env[name]
	}
	switch name {
	case "XDG_CONFIG_HOME":
		return env["HOME"] + "/.config"
	case "CARGO_HOME":
		return env["HOME"] + "/.cargo"
	case "GRADLE_USER_HOME":
		return env["HOME"] + "/.gradle"
	}
	return ""
}

// secretFiles returns the files that variables such as KUBECONFIG and DB_PASSWORD_FILE lead to.
func (env environment) secretFiles() []string {
	var paths []string
	for name, value := range env {
		if !filepath.IsAbs(value) || !namesSecretFile(name) {
			continue
		}
		for _, path := range filepath.SplitList(value) {
			if filepath.IsAbs(path) && !isDevice(path) && isRegular(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func isDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
