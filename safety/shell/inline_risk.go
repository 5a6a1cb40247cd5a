package shell

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// The identifiers that show inline code to be risky. Those in the Names lists count wherever they
// appear, since an import can be renamed and a function can be looked up by a string. Those in the
// Calls lists are everyday words, and count only when they are called.
const (
	spawningNames = "subprocess child_process Popen popen popen2 popen3 execSync execFile execFileSync execv " +
		"execve execvp execvpe execl execlp execle spawnSync spawnl spawnlp spawnv spawnvp posix_spawn " +
		"posix_spawnp create_subprocess_exec create_subprocess_shell getoutput pexpect pty plumbum execa shelljs " +
		"zx shell_exec passthru proc_open pcntl_exec Open3 ctypes cffi killpg ProcessBuilder system2 get_ipython " +
		"runpy setuid seteuid"
	spawningCalls = "system exec spawn fork kill Command syscall"
	deletingNames = "rm rmtree unlink unlinkSync rmdir rmdirSync removedirs rmSync rm_rf rm_r rm_f remove_tree " +
		"remove_entry remove_dir rimraf removeSync emptyDir emptyDirSync send2trash FileUtils drop_all drop_table " +
		"dropTable delete_all destroy_all deleteMany delete_many dropDatabase"
	deletingCalls   = "truncate truncateSync chmod chmodSync chown"
	connectingNames = "socket socketserver urllib urllib2 urllib3 urlopen urlretrieve httplib httpx aiohttp pycurl " +
		"ftplib smtplib telnetlib xmlrpc paramiko fabric boto boto3 botocore googleapiclient kubernetes hvac " +
		"psycopg psycopg2 asyncpg pymysql MySQLdb pymongo mongoose mongodb ioredis redis mysql2 PrismaClient axios " +
		"undici XMLHttpRequest WebSocket websockets curl_init curl_exec fsockopen mysqli PDO Socket TCPSocket LWP " +
		"HTTP DBI stripe slack_sdk twilio sendgrid openai anthropic supabase firebase_admin elasticsearch kafka " +
		"pika Octokit open_connection createConnection"
	connectingCalls  = "fetch create_engine"
	obfuscatingNames = "__import__ __builtins__ __subclasses__ b64decode b32decode b85decode a85decode unhexlify " +
		"fromhex atob fromCharCode base64_decode decode64 marshal rot13 rot_13 instance_eval keyring keytar dotenv " +
		"GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT"
	obfuscatingCalls = "eval Function"
	riskyPhrases     = "os.remove|requests.get|requests.post|requests.put|requests.delete|requests.patch|" +
		"requests.request|requests.Session|http.client|http.server|google.cloud|from os import| os as |getattr(os|" +
		"vars(os|os.__dict__|import_module('os|import_module(\"os|sys.modules['os|sys.modules[\"os|shutil.move|" +
		"os.rename|os.replace|renameSync|File.delete|Dir.delete|Deno.remove|Deno.run|Deno.connect|Bun.$|os.execute|" +
		"process.binding|net/http|open-uri|aws-sdk|'http'|'https'|'net'|\"http\"|\"https\"|\"net\"|node:http|" +
		"node:net|node:dns|node:tls|net/smtp|net/ftp|net/ssh|.del()|os/exec|os.Remove|remove_file|remove_dir_all|" +
		"Files.delete|process::Command|call_command('flush"
	// riskyModules have everyday words for names, and count only where they are imported.
	riskyModules = "requests sh docker dockerode github gitlab git pygit2 dulwich *-git azure pip psutil " +
		"webbrowser dns ldap* imaplib poplib grpc invoke ansible* celery pyodbc cassandra *-fetch got ky needle " +
		"request superagent ws ssh2 nodemailer pg dgram knex sequelize typeorm del trash cross-spawn @google-cloud " +
		"@azure @kubernetes @octokit faraday httparty rest-client excon octokit sequel"
)

// riskyNames maps each name to whether it counts only in a call.
var riskyNames = sync.OnceValue(func() map[string]bool {
	names := make(map[string]bool, 256)
	for _, list := range []string{spawningNames, deletingNames, connectingNames, obfuscatingNames} {
		for name := range strings.FieldsSeq(list) {
			names[name] = false
		}
	}
	for _, list := range []string{spawningCalls, deletingCalls, connectingCalls, obfuscatingCalls} {
		for name := range strings.FieldsSeq(list) {
			names[name] = true
		}
	}
	return names
})

// riskIndicator returns the first sign that code spawns, deletes, connects or hides what it does.
func riskIndicator(language, code string) string {
	return cmp.Or(
		riskyName(language, code), riskyImport(code), riskyPhrase(language, code), riskyLiteral(language, code),
	)
}

func riskyName(language, code string) string {
	callsNeedNoBracket := In("perl ruby", language)
	mentions := func(text string) bool { return strings.Contains(code, text) }
	isPersistent, queries := !mentions(":memory:"), mentions("execute")
	usesSystem := slices.ContainsFunc([]string{"import os", "shutil", "builtins"}, mentions)
	for name, rest := range identifiers(code) {
		arguments, called := strings.CutPrefix(strings.TrimLeft(rest, " "), "(")
		onlyCalled, risky := riskyNames()[name]
		switch name {
		case "exec": // in JavaScript, a method of regular expressions
			risky = language != "node" || !strings.HasSuffix(code[:len(code)-len(rest)], ".exec")
		case "read_csv", "read_json", "read_html", "read_parquet", "open", "load", "download":
			risky = In("'http* \"http*", arguments)
		case "create_engine":
			risky = !In("'sqlite* \"sqlite*", arguments)
		case "rm": // with an option it is a command quoted as text
			risky = !strings.HasPrefix(rest, " -")
		case "qx", "send", "readpipe":
			risky = callsNeedNoBracket
		case "delete", "destroy", "drop", "DROP", "DELETE", "TRUNCATE":
			changesData := queries || strings.HasPrefix(arguments, ")")
			risky = isPersistent && changesData
		case "getattr", "globals", "attrgetter":
			risky = usesSystem && called && !secondIsLiteral(arguments)
		case "require", "import", "import_module":
			isStatement := name == "import" && In("python go", language)
			risky = called && !isStatement && !startsWithLiteral(arguments)
		}
		counts := !onlyCalled || called || callsNeedNoBracket
		if risky && counts {
			return name
		}
	}
	return ""
}

// riskyImport returns the first imported module that is listed, or whose name says that it deploys.
func riskyImport(code string) string {
	for keyword, rest := range identifiers(code) {
		if !In("import from require", keyword) {
			continue
		}
		statement := rest[:min(len(rest), maxImportBytes)]
		statement = statement[:strings.IndexAny(statement+";", ";\n)")]
		if keyword == "from" {
			statement, _, _ = strings.Cut(statement, " import ")
		}
		for item := range strings.SplitSeq(statement, ",") {
			module, _, _ := strings.Cut(strings.Trim(item, " \t\r(\"'"), " ")
			parts := strings.FieldsFunc(module, func(r rune) bool { return r == '.' || r == '/' })
			isListed := len(parts) > 0 && In(riskyModules, parts[0])
			if isListed || slices.Contains(parts, "deploy") || slices.Contains(parts, "publish") {
				return module
			}
		}
	}
	return ""
}

const maxImportBytes = 200

// startsWithLiteral reports whether the first argument is one plain string.
func startsWithLiteral(arguments string) bool {
	arguments = strings.TrimLeft(arguments[:min(len(arguments), maxPath)], " ")
	if !strings.HasPrefix(arguments, `"`) && !strings.HasPrefix(arguments, "'") {
		return false
	}
	text, rest, _ := strings.Cut(arguments[1:], arguments[:1])
	return !strings.Contains(text, `\`) && In(")* ,*", strings.TrimLeft(rest, " "))
}

// secondIsLiteral reports whether the second argument is one plain string.
func secondIsLiteral(arguments string) bool {
	_, second, _ := strings.Cut(arguments[:min(len(arguments), maxPath)], ",")
	return startsWithLiteral(second)
}

func riskyPhrase(language, code string) string {
	phrases := riskyPhrases
	if In("perl ruby php julia", language) {
		phrases += "|`|%x|/ee"
		if strings.Contains(code, "open") && strings.Contains(code, "|") {
			return "open"
		}
	}
	for phrase := range strings.SplitSeq(phrases, "|") {
		if strings.Contains(code, phrase) {
			return strings.TrimSpace(phrase)
		}
	}
	return ""
}

func riskyLiteral(language, code string) string {
	const serviceURLs = "postgres://* postgresql://* postgresql+* mysql://* mysql+* mongodb* redis://* s3://* gs://* " +
		"amqp://*"
	opensURLsAsFiles := In("php rscript julia elixir groovy", language)
	for text := range stringLiterals(code) {
		mayBeFetched := opensURLsAsFiles && In("http://* https://*", text)
		if In(serviceURLs, text) || mayBeFetched {
			return text
		}
	}
	return ""
}
