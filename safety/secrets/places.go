package secrets

import (
	"path/filepath"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/ci"
)

// This file is the only list of where credentials are kept. The sandbox hides these places, redaction
// learns their values, and the gate reviews a call that reads them. Entries are separated by spaces.

const (
	// homeFolders and homeFiles hold credentials. Those in the job's own home are hidden from commands.
	homeFolders = ".ssh .aws .azure .gnupg .kube .password-store .oci"
	homeFiles   = ".netrc .git-credentials .pgpass .pypirc .my.cnf .vault-token .dockercfg .s3cfg"

	// CredentialFolders hold credentials in anyone's home. Only a part of .docker is hidden, since it
	// also holds Docker's plugins.
	CredentialFolders = homeFolders + " .docker"
	// LikelyKeyFiles are patterns for names that often hold a credential, but also belong to harmless files.
	LikelyKeyFiles = "*.pem *.key *.jks *.keystore *.gpg *.tfvars *.ovpn .npmrc .envrc secrets.* .secrets* " +
		"credentials credentials.* auth.json *_history *_key *_rsa *_ed25519 *accountkey.json *-key.json " +
		"*_key.json *.token .token *_token token.txt"
	// SystemCredentials are patterns for the machine's own credentials.
	SystemCredentials = "/proc/*/environ /etc/shadow* /etc/sudoers* /etc/ssh/*_key /etc/kubernetes/*"
)

// Paths in these lists may start with a variable, and count only where it is set.
const (
	// valueStores hold credentials as text. Their values are redacted too.
	valueStores = `
		$NETRC $XDG_CONFIG_HOME/git/credentials $HOME/.aws/credentials $HOME/.aws/config $AWS_CONFIG_FILE
		$HOME/.boto $XDG_CONFIG_HOME/gcloud/application_default_credentials.json $HOME/.kube/config
		$HOME/.docker/config.json $DOCKER_CONFIG/config.json $XDG_CONFIG_HOME/containers/auth.json
		$XDG_RUNTIME_DIR/containers/auth.json $XDG_CONFIG_HOME/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml
		$XDG_CONFIG_HOME/glab-cli/config.yml $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/pypoetry/auth.toml
		$CARGO_HOME/credentials $CARGO_HOME/credentials.toml $HOME/.gem/credentials
		$HOME/.local/share/gem/credentials $HOME/.composer/auth.json $XDG_CONFIG_HOME/composer/auth.json
		$HOME/.m2/settings-security.xml $HOME/.sbt/.credentials $HOME/.ivy2/.credentials $PGPASSFILE
		$HOME/.pg_service.conf $HOME/.terraformrc $HOME/.terraform.d/credentials.tfrc.json
		$HOME/.pulumi/credentials.json $HOME/.databrickscfg $HOME/.sentryclirc $HOME/.cache/huggingface/token
		$HOME/.cache/huggingface/stored_tokens $HF_HOME/token $HOME/.kaggle/kaggle.json
		$XDG_CONFIG_HOME/rclone/rclone.conf $XDG_CONFIG_HOME/helm/registry/config.json
		$XDG_CONFIG_HOME/helm/repositories.yaml $HOME/.claude/.credentials.json $HOME/.codex/auth.json
		$HOME/.gemini/oauth_creds.json $HOME/.qwen/oauth_creds.json $HOME/.ssh/id_rsa $HOME/.ssh/id_ecdsa
		$HOME/.ssh/id_ed25519 /var/run/secrets/kubernetes.io/serviceaccount/token`

	// unreadStores are hidden without being read.
	unreadStores = `
		$GNUPGHOME $AZURE_CONFIG_DIR $HOME/.aliyun $XDG_CONFIG_HOME/gcloud $CLOUDSDK_CONFIG $XDG_CONFIG_HOME/doctl
		$XDG_CONFIG_HOME/hcloud $XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/sops $XDG_CONFIG_HOME/netlify
		$XDG_CONFIG_HOME/.wrangler $XDG_CONFIG_HOME/github-copilot $XDG_CONFIG_HOME/configstore/firebase-tools.json
		$HOME/.fly $HOME/.local/share/com.vercel.cli $DOCKER_CERT_PATH $HOME/.local/share/keyrings
		$HOME/.local/share/python_keyring $HOME/.local/share/uv/credentials $HOME/Library/Keychains
		$HOME/.mylogin.cnf $HOME/.subversion/auth $HOME/.cache/git/credential $HOME/.bash_history $HOME/.zsh_history
		$HOME/.psql_history $HOME/.mysql_history $HOME/.mozilla $XDG_CONFIG_HOME/google-chrome /etc/shadow
		/etc/gshadow /etc/ssl/private /etc/apt/auth.conf /etc/apt/auth.conf.d /run/secrets /var/run/secrets
		/kaniko/.docker`

	// storePatterns may have wildcards, and count only where they match a regular file.
	storePatterns = "/etc/ssh/ssh_host_*_key" + ci.RunnerPatterns
)

// inHome turns a list of names into one of paths in the home folder.
func inHome(names string) string { return " $HOME/" + strings.ReplaceAll(names, " ", " $HOME/") + " " }

// IsCredentialFile reports whether a file of this name holds credentials, wherever it is.
func IsCredentialFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if isTemplate(name) {
		return false
	}
	switch name {
	case ".env", "_netrc", ".htpasswd", ".dev.vars", "credentials.json", "credentials.toml",
		"application_default_credentials.json", "kubeconfig", "master.key", "secring.gpg":
		return true
	}
	for homeFile := range strings.FieldsSeq(homeFiles) {
		if name == homeFile {
			return true
		}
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
