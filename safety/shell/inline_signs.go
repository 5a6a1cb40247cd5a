package shell

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// What inline code can be seen to do, by the names in it. A name counts wherever it stands, since
// an import can be renamed and a string can be looked up. Those in the call lists are everyday
// words, and count only before a bracket.
const (
	spawningNames = "subprocess child_process Popen popen popen2 popen3 execSync execFile execFileSync execv execve execvp execvpe execl execlp " +
		"execle spawnSync spawnl spawnlp spawnv spawnvp posix_spawn posix_spawnp create_subprocess_exec create_subprocess_shell getoutput pexpect pty plumbum execa shelljs zx " +
		"shell_exec passthru proc_open pcntl_exec Open3 ctypes cffi killpg ProcessBuilder system2 get_ipython runpy setuid seteuid"
	spawningCalls = "system exec spawn fork kill Command syscall"
	deletingNames = "rm rmtree unlink unlinkSync rmdir rmdirSync removedirs rmSync rm_rf rm_r rm_f remove_tree remove_entry remove_dir rimraf " +
		"removeSync emptyDir emptyDirSync send2trash FileUtils drop_all drop_table delete_all destroy_all deleteMany delete_many dropDatabase"
	deletingCalls   = "truncate truncateSync chmod chmodSync chown"
	connectingNames = "socket socketserver urllib urllib2 urllib3 urlopen urlretrieve httplib httpx aiohttp pycurl ftplib smtplib telnetlib xmlrpc paramiko " +
		"fabric boto boto3 botocore googleapiclient kubernetes hvac psycopg psycopg2 asyncpg pymysql MySQLdb pymongo mongoose mongodb ioredis redis " +
		"mysql2 PrismaClient axios undici XMLHttpRequest WebSocket websockets curl_init curl_exec fsockopen mysqli PDO Socket TCPSocket LWP HTTP DBI " +
		"stripe slack_sdk twilio sendgrid openai anthropic supabase firebase_admin elasticsearch kafka pika Octokit open_connection createConnection"
	connectingCalls = "fetch"
	hidingNames     = "__import__ __builtins__ __subclasses__ b64decode b32decode b85decode a85decode unhexlify fromhex atob fromCharCode base64_decode " +
		"decode64 marshal rot13 rot_13 instance_eval keyring keytar dotenv"
	hidingCalls = "eval Function"
	// Modules whose names are everyday words count where they are imported or used.
	riskyPhrases = "os.remove|import requests|from requests|requests.get|requests.post|requests.put|requests.delete|requests.patch|requests.request|" +
		"requests.Session|http.client|http.server|import sh\n|import docker|import github|from github|import git\n|from git |google.cloud|from azure|" +
		"from os import| os as | requests as |import pip|getattr(os|vars(os|os.__dict__|import_module('os|import_module(\"os|sys.modules['os|sys.modules[\"os|shutil.move|os.rename|os.replace|renameSync|" +
		"File.delete|Dir.delete|Deno.remove|Deno.run|Deno.connect|Bun.$|os.execute|process.binding|net/http|open-uri|aws-sdk|" +
		"'got'|\"got\"|'http'|'https'|'net'|'pg'|'dgram'|\"http\"|\"https\"|\"net\"|\"pg\"|\"dgram\"|node:http|node:net|node:dns|node:tls|net/smtp|net/ftp|net/ssh|.del()|os/exec|os.Remove|remove_file|remove_dir_all|Files.delete|process::Command"
)

// riskyNames maps each name to whether it counts only in a call.
var riskyNames = sync.OnceValue(func() map[string]bool {
	names := make(map[string]bool, 256)
	for name := range strings.FieldsSeq(spawningNames + " " + deletingNames + " " + connectingNames + " " + hidingNames) {
		names[name] = false
	}
	for name := range strings.FieldsSeq(spawningCalls + " " + deletingCalls + " " + connectingCalls + " " + hidingCalls) {
		names[name] = true
	}
	return names
})

// riskySign returns the first sign that code spawns, deletes, connects or hides what it does.
func riskySign(language, code string) string {
	return cmp.Or(riskyName(language, code), riskyPhrase(language, code), riskyLiteral(language, code))
}

func riskyName(language, code string) string {
	callsNeedNoBracket := In("perl ruby", language)
	mentions := func(text string) bool { return strings.Contains(code, text) }
	keepsData, queries := !mentions(":memory:"), mentions("execute")
	usesSystem := slices.ContainsFunc([]string{"import os", "shutil", "builtins"}, mentions)
	for name, rest := range identifiers(code) {
		arguments, called := strings.CutPrefix(strings.TrimLeft(rest, " "), "(")
		onlyCalled, risky := riskyNames()[name]
		switch name {
		case "exec": // in JavaScript, a method of regular expressions
			risky = language != "node" || !strings.HasSuffix(code[:len(code)-len(rest)], ".exec")
		case "read_csv", "read_json", "read_html", "read_parquet", "open", "load", "download":
			risky = In("'http* \"http*", arguments)
		case "rm": // with an option it is a command quoted as text
			risky = !strings.HasPrefix(rest, " -")
		case "qx", "send", "readpipe":
			risky = callsNeedNoBracket
		case "delete", "destroy", "drop", "DROP", "DELETE", "TRUNCATE":
			risky = keepsData && (queries || strings.HasPrefix(arguments, ")"))
		case "getattr", "globals", "attrgetter":
			risky = usesSystem && called && !namesByLiteral(arguments)
		case "require", "import", "import_module":
			risky = called && (name != "import" || !In("python go", language)) && !startsWithLiteral(arguments)
		}
		if risky && (!onlyCalled || called || callsNeedNoBracket) {
			return name
		}
	}
	return ""
}

// startsWithLiteral reports whether the first argument is one plain string.
func startsWithLiteral(arguments string) bool {
	arguments = strings.TrimLeft(arguments[:min(len(arguments), maxPath)], " ")
	if arguments == "" || arguments[0] != '"' && arguments[0] != '\'' {
		return false
	}
	text, rest, _ := strings.Cut(arguments[1:], arguments[:1])
	return !strings.Contains(text, `\`) && In(")* ,*", strings.TrimLeft(rest, " "))
}

// namesByLiteral reports whether the second argument is one plain string.
func namesByLiteral(arguments string) bool {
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
	for text := range stringLiterals(code) {
		if In("postgres://* postgresql://* postgresql+* mysql://* mysql+* mongodb* redis://* s3://* gs://* amqp://*", text) ||
			In("php rscript julia elixir groovy", language) && In("http://* https://*", text) {
			return text
		}
	}
	return ""
}
