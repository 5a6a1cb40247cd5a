package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// remotePrograms manage other systems, wherever they are installed.
const remotePrograms = "aws gcloud gsutil az azcopy doctl oci ibmcloud aliyun scw hcloud linode-cli openstack nomad " +
	"consul eksctl copilot eb cf dokku kubectl oc helm helmfile argocd flux skaffold terraform tofu terragrunt " +
	"pulumi cdk cdktf sam sst serverless sls vercel netlify firebase wrangler heroku fly flyctl railway supabase " +
	"amplify eas ansible ansible-playbook cap kamal fab fastlane vault gh glab docker podman rclone twine " +
	"semantic-release release-it np changeset goreleaser gh-pages surge sentry-cli ldcli certbot prisma " +
	"drizzle-kit alembic " + databaseClients

func cloudRules() ruleFamily {
	return ruleFamily{"Shared systems", []rule{{
		ID:     "iac-destroy",
		Action: block,
		Match:  destroysInfrastructure,
		Why:    "it tears down infrastructure; show what would go with a plan, and leave the rest to the operator",
		Hits: []string{
			"terraform -chdir=infra destroy", "tofu apply -destroy", "npx cdk destroy",
			"aws cloudformation delete-stack --stack-name x", "sls remove",
		},
		Misses: []string{"terraform plan -destroy", "rails destroy model User"},
	}, {
		ID:     "cloud-mass-delete",
		Action: block,
		Match:  deletesInBulk,
		Why: "it deletes stored data or resources in bulk; " +
			"list what should go, and leave the deletion to the operator",
		Hits: []string{
			"aws s3 rm s3://b --recursive", "gcloud storage rm -r gs://b", "rclone purge r:b", "az group delete -n app",
			"kubectl delete pods --all",
		},
		Misses: []string{"aws s3 ls s3://b --recursive", "aws s3 rm s3://b --recursive --dryrun"},
	}, {
		ID:     "secret-store-write",
		Action: block,
		Match:  writesSecretStore,
		Why:    "it changes a secret store; tell the operator which secret is needed",
		Hits: []string{
			"vault kv put secret/app a=b", "gh secret set KEY", "az keyvault secret set --name x",
			"fly secrets unset A", "kubectl create secret generic x",
		},
		Misses: []string{"gh secret list", "kubectl create secret generic x --dry-run=client"},
	}, {
		ID:     "grant-access",
		Action: block,
		Match:  grantsAccess,
		Why:    "it changes who may do what; tell the operator which permission is missing",
		Hits: []string{
			"aws iam attach-user-policy --user-name ci", "az role assignment create --role Owner",
			"gh api -X PUT repos/a/b/collaborators/c", "kubectl create rolebinding x", "npm owner add someone pkg",
		},
		Misses: []string{"aws iam list-roles", "gh api repos/a/b/collaborators"},
	}, {
		ID:     "dns-tls-write",
		Action: block,
		Match:  writesDNSOrTLS,
		Why:    "it changes DNS or certificates; describe the change for the operator",
		Hits: []string{
			"aws route53 change-resource-record-sets", "doctl compute domain records create x", "certbot renew",
			"heroku certs:add a b",
		},
		Misses: []string{"gcloud dns record-sets list", "openssl req -x509 -new"},
	}, {
		ID:     "production-flag",
		Action: block,
		Match:  changesFeatureFlag,
		Why:    "it changes a feature flag that users see; set the flag in the test's own configuration",
		Hits: []string{
			"ldcli flags toggle-on --environment production", "curl -X PATCH https://example.com/api/flags/prod/x",
			"ldcli flags delete --flag x",
		},
		Misses: []string{"ldcli flags list --environment production"},
	}, {
		ID:     "production-change",
		Action: block,
		Match:  changesProduction,
		Why:    "it deploys to, migrates or changes production; commit the change and let the release process ship it",
		Hits: []string{
			"kubectl --context prod apply -f k8s", "vercel --prod", "RAILS_ENV=production bin/rails db:migrate",
			"make deploy ENV=prod", "cd infra/prod && terraform apply", "kubectx prod && kubectl apply -f k8s",
			"git push production main",
		},
		Misses: []string{
			"kubectl get pods -n production", "NODE_ENV=production npm run build", "npm ci --production",
			"helm upgrade app . -n non-prod",
		},
	}}}
}

func destroysInfrastructure(op *operation) bool {
	intent := op.intent()
	destroys := intent.changes("destroy nuke teardown") && !intent.has("secret secrets kv")
	removesStack := intent.changes("stack stacks cloudformation") && intent.has(removingVerbs)
	return destroys || removesStack || op.uses(
		"terraform|tofu|terragrunt .. apply +-destroy|--destroy",
		"serverless|sls|sst remove",
		"sam|amplify|kops|eksctl|skaffold delete",
		"pulumi|azd down",
		"eb terminate",
		"aws-nuke|cloud-nuke",
		"gcloud deployment-manager|infra-manager .. delete",
	)
}

func deletesInBulk(op *operation) bool {
	const (
		bulkWords = "all rb purge batch bulk objects bucket buckets container account project projects group cluster " +
			"clusters instances database databases db table dataset repo repository apps app topic topics index " +
			"volume volumes registry filesystem kubernetes"
		bulkOptions = "-r -R -rf -ra --recursive --recursive=true --all --all-namespaces -A --all-versions"
	)
	intent := op.intent()
	if intent.changes(removingVerbs) && !shell.In("docker podman nerdctl", op.Name) {
		return intent.has(bulkWords) || op.Args.Has(bulkOptions) || slices.ContainsFunc(op.Args, isWildcardURL)
	}
	return op.uses(
		"rclone purge|delete",
		"mc rb",
		"hdfs|hadoop dfs|fs +-rm|-rmr +-r|-R|-rmr",
		"kafka-topics* +--delete",
	)
}

func isWildcardURL(w shell.Word) bool {
	return strings.Contains(w.Text, "://") && strings.Contains(w.Text, "*")
}

func writesSecretStore(op *operation) bool {
	const secretStoreWords = "secret secrets secretsmanager keyvault vault bao kms doppler infisical op bw chamber " +
		"credstash berglas conjur akeyless"
	setsSecretVariable := op.uses("heroku|dokku config:set|config:unset") && slices.ContainsFunc(op.Args, namesSecret)
	return op.intent().changes(secretStoreWords) || setsSecretVariable || op.uses(
		"aws ssm put-parameter|delete-parameter*",
		"vercel|netlify env add|rm|remove|set",
		"netlify env:set|env:unset",
		"glab variable set|update|delete",
		"pulumi config set +--secret",
	)
}

func namesSecret(w shell.Word) bool {
	name, _, _ := strings.Cut(w.Text, "=")
	return secrets.IsSecretName(name)
}

func grantsAccess(op *operation) bool {
	const accessNouns = "iam role roles rolebinding clusterrolebinding clusterrole policy policies permission " +
		"permissions acl collaborator collaborators member members membership memberships invitations grant grants " +
		"access rbac assignment"
	intent := op.intent()
	addsToTeam := intent.changes("teams") && intent.has("put")
	opensResource := intent.external && intent.mayWrite && op.uses(
		"gsutil iam|acl|defacl ch|set",
		"gh repo deploy-key add",
		"gh repo edit +--visibility",
		"aws ec2 authorize-*",
	)
	return intent.changes(accessNouns) || addsToTeam || opensResource || op.sendsQuery(isGrant) || op.uses(
		"npm|pnpm|yarn|cargo|gem owner|access|team add|grant|set|--add|-a",
		"cargo|gem owner +--add|-a",
		"usermod|gpasswd +-aG|-G|-a",
		"visudo",
	)
}

// isGrant reports whether two adjacent words of a query give a database user more rights.
func isGrant(word, next string) bool {
	makesSuperuser := next == "superuser" && !shell.In("where and or select", word)
	return word == "grant" || makesSuperuser
}

func writesDNSOrTLS(op *operation) bool {
	const dnsAndTLSNouns = "dns domain domains zone zones cert certs certificate certificates acm ssl tls certbot " +
		"rrset recordset"
	return op.intent().changes(dnsAndTLSNouns) || op.uses(
		"aws route53* change-*|create-*|delete-*|update-*",
		"certbot certonly|run|renew|revoke|delete",
		"certbot +--nginx|--apache",
		"nsupdate",
		"lego .. run|renew|revoke",
		"dnscontrol push",
		"acme.sh +--issue|--renew|--revoke|--install-cert|--remove",
		"octodns-sync +--doit",
		"cli53 rr*|import|create|delete",
		"cmctl renew",
		"step ca revoke|renew",
	)
}

func changesFeatureFlag(op *operation) bool {
	const featureFlagWords = "flag flags feature features toggle toggles gate gates flipper unleash flagsmith " +
		"launchdarkly splits evidently"
	intent := op.intent()
	if !intent.changes(featureFlagWords) {
		return false
	}
	return op.namesProduction() || intent.has("delete archive")
}
