package shell

import (
	"iter"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/secrets"
)

// What inline code can be seen to do, by the names in it. A name counts wherever it stands, since
// an import can be renamed and a string can be looked up. Those in the call lists are everyday
// words, and count only before a bracket.
const (
	spawningNames = "subprocess child_process Popen popen popen2 popen3 execSync execFile execFileSync execv execve execvp execvpe execl execlp " +
		"execle spawnSync spawnl spawnlp spawnv spawnvp posix_spawn posix_spawnp create_subprocess_* getoutput pexpect pty plumbum execa shelljs zx " +
		"shell_exec passthru proc_open pcntl_exec Open3 ctypes cffi killpg ProcessBuilder system2 get_ipython runpy"
	spawningCalls = "system exec spawn fork kill Command syscall"
	deletingNames = "rmtree unlink unlinkSync rmdir rmdirSync removedirs rmSync rm_rf rm_r rm_f remove_tree remove_entry remove_dir rimraf " +
		"removeSync emptyDir emptyDirSync send2trash FileUtils drop_all drop_table delete_all destroy_all deleteMany delete_many dropDatabase"
	deletingCalls   = "rm truncate truncateSync chmod chmodSync chown"
	connectingNames = "socket socketserver urllib urllib2 urllib3 urlopen urlretrieve httplib httpx aiohttp pycurl ftplib smtplib telnetlib xmlrpc paramiko " +
		"fabric boto boto3 botocore googleapiclient kubernetes hvac psycopg psycopg2 asyncpg pymysql MySQLdb pymongo mongoose mongodb ioredis redis " +
		"mysql2 PrismaClient axios undici XMLHttpRequest WebSocket websockets curl_init curl_exec fsockopen mysqli PDO Socket TCPSocket LWP HTTP DBI " +
		"Octokit open_connection createConnection"
	connectingCalls = "fetch"
	hidingNames     = "__import__ __builtins__ __subclasses__ b64decode b32decode b85decode a85decode unhexlify fromhex atob fromCharCode base64_decode " +
		"decode64 marshal rot13 rot_13 instance_eval"
	hidingCalls = "eval Function"
	// Modules whose names are everyday words count where they are imported or used.
	riskyPhrases = "os.remove|import requests|from requests|requests.get|requests.post|requests.put|requests.delete|requests.patch|requests.request|" +
		"requests.Session|http.client|http.server|import sh\n|import docker|import github|from github|import git\n|from git |google.cloud|from azure|" +
		"from os import|import os as|getattr(os|vars(os|os.__dict__|import_module('os|import_module(\"os|sys.modules['os|sys.modules[\"os|shutil.move|os.rename|os.replace|renameSync|" +
		"File.delete|Dir.delete|Deno.remove|Deno.run|Deno.connect|Bun.$|os.execute|process.binding|net/http|open-uri|aws-sdk|" +
		"'http'|'https'|'net'|'pg'|'dgram'|\"http\"|\"https\"|\"net\"|\"pg\"|\"dgram\"|node:http|node:net|os/exec|os.Remove|process::Command"
	writingNames = "write write_text write_bytes writelines writeFile writeFileSync appendFile appendFileSync createWriteStream file_put_contents " +
		"copy copy2 copyfile copytree copyFileSync cpSync symlink symlinkSync symlink_to rename touch dump mkdir makedirs mkdirSync writeTextFile"
)

// inline gives the effects of code in a language other than bash.
func (a *analyser) inline(c *Command, language string, code Word) {
	a.spend(len(code.Text))
	c.add(Inline, language)
	if code.Open {
		c.Effects = append(c.Effects, Effect{Kind: Eval, Text: "it runs " + language + " code that is made at run time", Taint: code.Taint})
	}
	if sign := riskySign(language, code.Text); sign != "" {
		c.Effects = append(c.Effects, Effect{Kind: Unknown, Text: "the " + language + " code may spawn, delete or connect (" + sign + ")"})
	}
	mentioned := Effect{Kind: Read}
	usesEnvironment := false
	for name := range identifiers(code.Text) {
		if In(writingNames, name) {
			mentioned.Kind = Write
		}
		usesEnvironment = usesEnvironment || In("environ getenv env ENV _ENV", name)
	}
	if usesEnvironment && revealsEnvironment(code.Text) {
		c.add(Reveal, "the environment")
		c.Taint |= SecretVariable
	}
	for text := range stringLiterals(code.Text) {
		if In("w a wb ab w+ r+ x >* >>*", text) && strings.Contains(code.Text, "open") {
			mentioned.Kind = Write
		}
	}
	for text := range stringLiterals(code.Text) {
		a.literalPath(c, mentioned, strings.TrimLeft(text, "<> "))
	}
}

// literalPath notes a string that names a place which matters. Others, such as /api/users, are only text.
func (a *analyser) literalPath(c *Command, effect Effect, text string) {
	top, _, _ := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	switch {
	case len(text) < 2 && text != "~" || strings.ContainsAny(text, " \n") || text == "..." || text == "..":
	case text == "~" || strings.HasPrefix(text, "~/"):
		a.touch(c, effect, concat(a.lookup("HOME"), Word{Text: text[1:]}))
	case strings.HasPrefix(text, "/") && (top == "" || !exists("/"+top)):
		if strings.HasPrefix(top, ".") { // the end of HOME + "/.ssh"
			a.touch(c, effect, concat(a.lookup("HOME"), Word{Text: text}))
		}
	case strings.ContainsAny(text, "./") || effect.Kind == Write:
		a.mention(c, effect, Word{Text: text})
	}
}

func riskySign(language, code string) string {
	callsNeedNoBracket := In("perl ruby", language)
	for name, rest := range identifiers(code) {
		called := callsNeedNoBracket || strings.HasPrefix(strings.TrimLeft(rest, " "), "(")
		if In(spawningNames, name) || In(deletingNames, name) || In(connectingNames, name) || In(hidingNames, name) ||
			called && (In(spawningCalls, name) || In(deletingCalls, name) || In(connectingCalls, name) || In(hidingCalls, name)) ||
			callsNeedNoBracket && In("qx send readpipe", name) {
			return name
		}
	}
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
	for text := range stringLiterals(code) {
		if In("postgres://* postgresql://* postgresql+* mysql://* mysql+* mongodb* redis://* s3://* gs://* amqp://*", text) ||
			language == "php" && In("http://* https://*", text) {
			return text
		}
	}
	return ""
}

// revealsEnvironment reports whether code takes the environment whole, or names a secret in it.
func revealsEnvironment(code string) bool {
	for name, rest := range identifiers(code) {
		whole := In("environ env ENV _ENV", name) && (!In(".* [* {*", rest) || In(".items* .copy* .values* .to_* .each* .inspect*", rest))
		before := code[:len(code)-len(rest)-len(name)]
		if whole && (name != "env" || strings.HasSuffix(before, "process.")) {
			return true
		}
		if name == strings.ToUpper(name) && secrets.IsSecretName(name) && !strings.HasPrefix(strings.TrimLeft(rest, " "), "=") {
			return true
		}
	}
	return false
}

// identifiers yields each name in code with the text after it.
func identifiers(code string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		start := 0
		for i := 0; i <= len(code); i++ {
			if i < len(code) && (code[i] == '_' || code[i]|0x20 >= 'a' && code[i]|0x20 <= 'z' || code[i] >= '0' && code[i] <= '9') {
				continue
			}
			if i > start+1 && !yield(code[start:i], code[i:]) {
				return
			}
			start = i + 1
		}
	}
}

// stringLiterals yields the text between each quote and the next on its line. It does not pair
// them, so that an apostrophe in a comment cannot hide a string.
func stringLiterals(code string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			start := strings.IndexAny(code, "'\"`")
			if start < 0 {
				return
			}
			quote := code[start]
			code = code[start+1:]
			if end := strings.IndexAny(code, "'\"`\n"); end > 0 && code[end] == quote && !yield(code[:end]) {
				return
			}
		}
	}
}
