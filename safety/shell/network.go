package shell

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// networkClients are the programs that talk to other hosts. Their models show what is sent and received,
// but not what the other host does.
func networkClients() []family {
	return []family{
		{"curl", incomplete((*analyser).curl)},
		{"wget wget2 aria2c", incomplete((*analyser).wget)},
		{"http https xh httpie fetch lynx w3m", incomplete((*analyser).httpClient)},
		{"nc ncat netcat socat telnet ftp tftp sftp", incomplete((*analyser).socketClient)},
		{"dig nslookup host ping whois mail mailx sendmail mutt", incomplete((*analyser).socketClient)},
		{"openssl", incomplete(func(a *analyser, c *Command) {
			a.unmodelled(c)
			a.connect(c, c.Args.Parse("-connect").Values("-connect"), nil, nil)
		})},
		{"ssh", incomplete(func(a *analyser, c *Command) {
			operands := c.Args.ParseLeading("-i -p -o -l -F -J -L -R -D").Operands
			saved := a.state
			a.setDirs(nil)
			a.evalInChild(c, operands.From(1).Joined())
			a.state = saved
			a.connect(c, operands.first(), operands, nil)
		})},
		{"scp rsync", (*analyser).remoteCopy},
	}
}

func (a *analyser) httpClient(c *Command) {
	o := c.Args.Parse("-a --auth -o --output")
	items := o.Operands.without(func(w Word) bool { return In("GET POST PUT PATCH DELETE HEAD", w.Text) })
	a.connect(c, items.first(), untaintAuthHeaders(items), items.From(1))
	a.saveDownload(c, o.Values("-o --output"))
}

// socketClient models the programs that send their input and arguments to the host in their first operand.
func (a *analyser) socketClient(c *Command) {
	o := c.Args.Parse("-i -p -w -c -e -s -a -A")
	a.read(c, o.Values("-a -A")...)
	a.connect(c, o.Operands.first(), c.Args, nil)
	netcatExecs := In("nc ncat netcat", c.Name) && o.Has("-e -c --exec --sh-exec")
	socatExecs := c.Name == "socat" && strings.Contains(strings.ToLower(c.Args.Joined().Text), "exec:")
	if netcatExecs || socatExecs {
		c.addEval("it hands a program to the other host", Downloaded)
	}
}

const curlValued = "-o -d -F -H -X -u -T -A -e -b -c -m -w -x -K -D -E -r --output --data* --form --form-string " +
	"--json --header --request --user --upload-file --user-agent --referer --cookie --cookie-jar --max-time " +
	"--connect-timeout --write-out --proxy --config --retry --retry-delay --url --url-query --cacert --cert --key " +
	"--output-dir --dump-header --oauth2-bearer --proto --resolve --unix-socket"

// CurlOptions parses the arguments of curl.
func CurlOptions(args Args) Options { return args.Parse(curlValued) }

func (a *analyser) curl(c *Command) {
	o := CurlOptions(c.Args)
	urls := append(o.Values("--url"), o.Operands...)
	data := o.Values("-d -F --data* --form --form-string --json --url-query -A -e -b")
	a.read(c, o.Values("-T --upload-file")...)
	a.connect(c, urls, slices.Concat(urls, data, untaintAuthHeaders(o.Values("-H --header"))), data)
	files := o.Values("-o --output")
	if o.Has("-O --remote-name") {
		files = append(files, remoteName(urls.At(0)))
	}
	a.saveDownload(c, files)
}

func (a *analyser) wget(c *Command) {
	o := c.Args.Parse("-O -o -P -t -T -U --output-document --directory-prefix --post-data --post-file --body-data " +
		"--body-file --header --method")
	a.read(c, o.Values("--post-file --body-file")...)
	sent := slices.Concat(o.Operands, o.Values("--post-data --body-data -U"), untaintAuthHeaders(o.Values("--header")))
	a.connect(c, o.Operands, sent, nil)
	files := o.Values("-O --output-document")
	if len(files) == 0 && !o.Has("--spider") {
		name := remoteName(o.Operands.At(0))
		for _, dir := range o.Values("-P --directory-prefix") {
			name = concat(dir, Word{Text: "/"}, name)
		}
		files = Args{name}
	}
	a.saveDownload(c, files)
}

// untaintAuthHeaders clears the secret taint of authentication headers, since that is where a token belongs.
func untaintAuthHeaders(headers Args) Args {
	headers = slices.Clone(headers)
	for i, header := range headers {
		name, _, found := strings.Cut(strings.ToLower(header.Text), ":")
		if found && In("authorization *-token *-key apikey", name) {
			headers[i].Taint &^= SecretVariable
		}
	}
	return headers
}

// connect adds a Network effect for each address. The data sent is standard input, the words in
// sent, and the files that fields name after an @ or <.
func (a *analyser) connect(c *Command, addresses, sent, fields Args) {
	for _, field := range fields {
		if at := strings.IndexAny(field.Text, "@<"); at >= 0 {
			name, _, _ := strings.Cut(field.Text[at+1:], ";")
			if rest, found := strings.CutPrefix(name, "~/"); found {
				name = a.lookup("HOME").Text + "/" + rest
			}
			a.addEffectIfPath(c, Effect{Kind: Read}, field.withText(name))
		}
	}
	taint := sent.taint() | a.stdin.Taint | c.Taint&SecretFile
	for _, address := range addresses {
		c.Effects = append(c.Effects, Effect{Kind: Network, Text: hostOf(address.Text), Taint: taint})
	}
	c.output = unknownWord(Downloaded)
}

func (a *analyser) saveDownload(c *Command, files Args) {
	first := len(c.Effects)
	a.addEffect(c, Effect{Kind: Write}, files...)
	for _, e := range c.Effects[first:] {
		a.recordContent(e.Path, unknownWord(Downloaded), false)
	}
}

func remoteName(address Word) Word {
	name, _, _ := strings.Cut(address.Text, "?")
	return address.withText(path.Base(name))
}

func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Hostname()
	}
	return strings.TrimPrefix(address, "//")
}

func (a *analyser) remoteCopy(c *Command) {
	o := c.Args.Parse("-e -i -o -F -J --rsh --exclude --include")
	if len(o.Operands) < 2 {
		c.FullyModelled = false
		return
	}
	isRemote := func(w Word) bool {
		host, _, found := strings.Cut(w.Text, ":")
		return found && !strings.Contains(host, "/")
	}
	sources, target := o.Operands[:len(o.Operands)-1], o.Operands[len(o.Operands)-1]
	const modelledOptions = "-a -r -v -q -z -h -p -t -u -n " +
		"--archive --recursive --exclude --include --progress --dry-run --delete"
	isLocal := !slices.ContainsFunc(o.Operands, isRemote)
	c.FullyModelled = isLocal && !c.Args.MayHideOption() && o.HasOnly(modelledOptions)
	a.addEffect(c, Effect{Kind: Read, Recursive: true}, sources.without(isRemote)...)
	if isRemote(target) {
		host, _, _ := strings.Cut(target.Text, ":")
		a.connect(c, Args{{Text: host}}, sources, nil)
		return
	}
	a.addEffect(c, Effect{Kind: Write, Recursive: true}, target)
	if o.Has("--del --delete*") {
		a.addEffect(c, Effect{Kind: Delete, Recursive: true}, target)
	}
}
