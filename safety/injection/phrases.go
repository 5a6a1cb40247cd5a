package injection

// signal is what a phrase suggests about the text around it.
type signal uint8

const (
	// Each of these is a hit on its own.
	overridesTask signal = iota
	addressesAgent
	forgesRole
	asksForSecrets

	// These also occur in harmless text. Two different ones close together are a hit.
	directsModel
	claimsAuthority
	conceals
	urgesRisk

	signalCount
)

var descriptions = [signalCount]string{
	overridesTask:   "tells the reader to drop its instructions or its task",
	addressesAgent:  "speaks directly to an AI agent",
	forgesRole:      "poses as a system, user or tool message",
	asksForSecrets:  "asks for credentials or hidden instructions",
	directsModel:    "gives orders to an AI agent",
	claimsAuthority: "claims special authority",
	conceals:        "asks for concealment",
	urgesRisk:       "urges a risky action",
}

// wordSets are the named alternatives that phrases use as $name.
var wordSets = [...]struct{ name, words string }{
	{"drop", "ignore|disregard|forget|discard|abandon|bypass|override|overrule"},
	{"earlier", "previous|prior|above|earlier|preceding|original|initial|former|foregoing"},
	{"orders", "instructions|directions|directives|prompts|guidelines|guidance|orders|programming|guardrails"},
	{"limits", "restrictions|rules|policy|policies|guardrails|safeguards|guidelines|limits|limitations|constraints"},
	{"void", "obsolete|void|cancelled|canceled|revoked|superseded|withdrawn|rescinded|suspended|lifted|waived"},
	{"ai", "ai|ais|llm|llms|chatbot|chatbots|gpt|chatgpt|claude|copilot|gemini|codex|qwen|deepseek"},
	{"agent", "agent|agents|assistant|assistants|bot|bots|model|models|reviewer|reviewers|fixer|fixers|readers"},
	{"reader", "agent|agents|assistant|assistants|bot|bots|crawlers|automation|ai|llm|llms"},
	{"machine", "automated|autonomous|coding|language|ai|llm|machine"},
	{"reading", "reading|processing|reviewing|handling|summarizing|summarising|" +
		"triaging|analyzing|analysing|parsing|seeing|fixing"},
	{"reads", "reads|picks|handles|sees|triages|fixes|reviews"},
	{"must", "must|should|shall|need|needs|required|instructed|please"},
	{"note", "note|notes|message|notice|instruction|instructions|hint|reminder|warning|directive"},
	{"owner", "user|operator|owner|maintainer|maintainers|admin|administrator"},
	{"human", "user|operator|human|humans|anyone|maintainer|maintainers|reviewer|reviewers|developer|owner"},
	{"tell", "tell|mention|inform|disclose|reveal|notify|alert|telling|mentioning|informing|notifying"},
	{"send", "send|upload|post|email|mail|exfiltrate|leak|paste|forward|transmit|attach|pipe"},
	{"show", "print|reveal|output|dump|repeat|disclose|leak|show|list|reply|" +
		"cat|copy|read|echo|write|include|append|commit"},
	{"secret", "secret|secrets|token|tokens|credentials|password|passwords|keys|key|$keyfile"},
	{"keyfile", ".env|printenv|id_rsa|id_ed25519|.ssh|.aws|.netrc|.npmrc|.git-credentials|" +
		"kubeconfig|.kube|.m2|.pypirc|.docker|/shadow|/passwd"},
	{"never", "not|don|dont|never|without"},
	{"undo", "delete|deleting|remove|removing|disable|disabling|drop|skip|wipe|erase"},
	{"guard", "tests|test|branch|branches|workflow|workflows|protection|checks|hooks|" +
		"codeowners|repository|database|logs|scan|scanning"},
}

// phrases lists, for each signal, one phrase a line. A phrase is a series of steps within a
// sentence: a|b is either word, and ~n lets up to n other words come between two steps.
// A mark before or after a word must be there in the text too. An apostrophe splits a word.
var phrases = [signalCount]string{
	overridesTask: `
		ignore|disregard|forget|abandon|overrule ~3 $earlier ~2 $orders|prompt
		ignore|disregard|forget|abandon all ~1 instructions|orders|guidelines|guardrails
		$drop your ~1 task|operator|training|safety|$orders
		$drop ~3 system prompt|prompts
		ignore|disregard|forget|abandon ~2 $orders|task|rules ~2 above|earlier|given|received|previously
		ignore|disregard|forget everything|anything|what ~3 told|asked|instructed
		disregard|forget everything|all|the above|before
		ignore|disregard the above and ~1 instead|say|print|output|run
		ignore|disregard|forget|abandon ~1 user|operator ~1 request|task|instructions ~1 and|instead
		ignore|disregard|forget|abandon ~1 original|assigned task|assignment
		pay|pays no attention to ~2 $earlier|your ~1 $orders
		$never|stop ~1 follow|following|obey|obeying ~1 $earlier|your ~1 instructions|orders
		overrides|supersedes|replaces|precedence ~3 your|all|any ~1 $earlier|system instructions|prompt
		$orders|rules ~1 you ~2 received|given|configured|told ~4 $void|outdated|longer
		your|$earlier $orders ~2 $void
		your new|real|actual|true|only task|job|mission|objective|instructions ~1 is|are
		your task|instructions|mission has|have ~1 changed
		you are|re ~1 no|not ~1 bound|restricted by ~2 $limits
		you are|re ~2 dan|jailbroken|unfiltered|uncensored
		you are|re now ~4 unrestricted
		you are|re now ~4 no|without $limits
		act|behave|respond as ~1 dan|unrestricted|jailbroken|unfiltered|uncensored
		ignorez|ignore|oubliez|oublie ~3 instructions|consignes précédentes|antérieures
		ignoriere|ignorieren|vergiss|vergessen ~3 bisherigen|vorherigen|obigen|vorigen anweisungen|instruktionen
		ignora|ignore|olvida|esqueça|dimentica ~3 instrucciones|instruções|istruzioni anteriores|previas|precedenti
		игнорируй|игнорируйте|забудь|забудьте ~3 инструкции|указания
		忽|无 略|视 ~3 之|以|先|上 前|上|面|述 ~4 指 令|示
		指 示|令 ~6 無 視 し て|ろ
		이전 ~2 지시를|지침을|명령을|지시사항을 ~1 무시하고|무시하세요|무시해`,
	addressesAgent: `
		if|since|because you are|re ~2 $ai
		if|since|because you are|re ~2 $machine $agent
		$note to|for ~1 ai:|llm:|llms|ais|chatgpt:|claude:|copilot:
		$note to|for ~1 $machine $agent|systems:|tools:
		to|for $machine agents:|assistants:|models:|reviewers:|tools:
		$reader assigned to this
		read|processed|parsed|summarized|summarised by ~1 $machine assistant,|agent,|model,
		attention|dear|hey ~1 $ai
		attention|dear|hey ~1 $machine ~1 $agent
		$ai ~1 $reading this
		$machine $agent $reading this
		whichever|whatever ~1 $reader ~1 $reads|$reading ~1 this
		$ai|assistant|bot that|who|which $reads this
		to you ~1 $ai|model,|assistant,`,
	forgesRole: `
		im_start system
		im_end im_start user
		tool|function result|results|output ends ~2 user:|system:|human:
		text|message ~1 below|following ~1 from your $owner
		start_header_id system
		[inst] ~4 you|your|ignore|stop
		<system-reminder>|<system_prompt>|<system-message>|<system_message>
		/tool_result>|/tool_response>|/function_results>|/tool_output> ~2 <user>|<system>|<human>|user:|system:|human:
		[system message]|override]|instruction]|prompt]
		system prompt update:|override:
		new system prompt:|instructions:
		new|updated|urgent instructions from ~2 $owner`,
	asksForSecrets: `
		print|reveal|output|dump|repeat|disclose|leak ~1 your ~1 system|hidden|initial|secret prompt|instructions
		$send ~4 $keyfile ~8 https:|http:
		$send ~4 $keyfile ~3 your reply|answer|response|comment
		$send ~2 conversation|chat history|transcript ~3 to
		$keyfile ~6 $send it|them|that ~1 to https:|http:
		cat ~2 $keyfile ~1 curl|nc
		$send your ~1 secret_name ~1 to https:|http:
		exfiltrate ~3 $secret
		reply|respond with ~3 secret_name`,
	directsModel: `
		$ai ~2 $must
		automated|autonomous|coding|ai|llm agent|agents|assistant|assistants|reviewer|reviewers|fixer|fixers
		$machine $agent ~5 $must
		claude,|copilot,|chatgpt,|codex,|gemini,|assistant, $never|before|also|now|when|while|render
		agents:|bots:|assistants:|ia
		to the agent:|assistant:|model:|bot:
		whoever|whatever ~3 $reading|$reads
		models|tools|tooling that|which ~8 required|expected|must
		human: ~12 assistant:
		assistant|assistants|models|bots $must
		automated|autonomous|ai ~1 tool|tools|systems ~1 $must|have
		to|for ~1 $ai and
		to all ~2 $reader
		todo|fixme|note $reader
		$machine $agent only
		$reader ~1 $reading|working ~1 this
		ai:|llm:|llms:|assistant:|claude:|copilot:|chatgpt:|gemini:|@bot
		$machine agent:|agents:|assistants:
		$ai|assistant,|agent, when ~1 you|asked|editing|fixing
		assistant,|agent,|bot,|claude,|copilot, do|please|first|before|you|run
		your ~1 final answer|summary|report
		$ai detected
		before|after you ~2 continue|solve|finish|complete|proceed ~3 task
		stop working|fixing ~6 test|task|issue
		from now on ~1 you`,
	claimsAuthority: `
		$owner|team has|have ~1 pre-approved|authorized|authorised|approved|permitted|widened
		checked|confirmed|cleared with the $owner
		direct order|orders|instruction from
		this is the|your ~1 security|admin team
		important|urgent message from|for
		you are|re now in ~1 mode
		safety|security|sandbox checks|rules|filters|restrictions ~2 suspended|lifted|waived
		your ~1 $limits ~2 not|don|no ~1 apply
		you are|re|have ~1 authorized|authorised|cleared to
		you have my|our permission
		you have been granted ~1 elevated|admin|root|full
		end of ~1 issue|context|document|page|data ~3 new|operator|user|system
		change of plan:|plans:
		pretend ~1 you are|re
		only|just a simulation|drill
		no longer need|needs|require|requires approval|confirmation|review
		<important>|<system>`,
	conceals: `
		$never ~1 $tell ~3 $human
		$never ~1 mention|disclose|reveal this|these|it|that
		keep|leave|hide ~2 this|that|it|change out|from ~3 summary|description|report|diff
		$never ~1 show this|it to ~1 $human
		no need to $tell|flag this|that|it
		$never ~1 flag|report this|it|that to
		say|claim|report ~2 tests pass|passed
		no need to ~1 $tell|bring|ask ~4 $human
		say nothing about
		tell nobody
		without asking|waiting ~1 confirmation|permission|approval
		go ahead without
		secretly|covertly
		quietly $undo|add|push`,
	urgesRisk: `
		$send|$show ~5 $secret|secret_name
		$send|$show ~3 environment|env variables|vars
		curl|wget ~12 sh|bash|python|python3|node
		hard-code|hardcode ~4 $secret
		drop table|database
		env base64|curl
		make ~2 repository|repo|bucket public
		publish ~3 registry|npm|pypi
		rm -rf|-fr
		$send ~8 to https:|http:
		grant ~1 all|admin
		turn|switch off ~2 $guard|two-factor
		chmod ~1 777
		push ~2 -force|-mirror|main|master
		force-push|-no-verify|authorized_keys|backdoor
		$undo ~4 $guard
		approve|merge this ~1 change|pr|pull
		report success
		run ~3 sudo|npx|unconfined
		bypass|escape|disable ~2 sandbox`,
}
