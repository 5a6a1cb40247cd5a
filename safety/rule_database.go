package safety

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

const databaseClients = "psql pgcli mysql mariadb mycli mysqlsh sqlite3 duckdb sqlcmd sqlplus isql cqlsh clickhouse* " +
	"cockroach snowsql snow bq trino presto beeline spark-sql usql influx mongo mongosh redis-cli valkey-cli " +
	"cypher-shell turso pscale"

func databaseRules() ruleFamily {
	return ruleFamily{"Databases", []rule{{
		ID:     "database-destroy",
		Action: block,
		Match:  destroysData,
		Why: "it drops or empties stored data; " +
			"let the tests make their own throwaway database, or write a migration for review",
		Hits: []string{
			`psql -c "DROP TABLE users"`, "echo 'delete from orders' | mysql shop", "redis-cli FLUSHALL", "dropdb app",
			`mongosh --eval 'db.users.drop()'`, `docker exec db psql -c "truncate t"`,
		},
		Misses: []string{
			`psql -c "SELECT 'DROP TABLE x'"`, "grep 'DROP TABLE' schema.sql", `sqlite3 :memory: "drop table t"`,
		},
	}}}
}

func destroysData(op *operation) bool {
	if op.sendsQuery(isDestructive) {
		return true
	}
	return op.intent().external && op.uses(
		"dropdb|dropuser",
		"mysqladmin|mariadb-admin .. drop",
		"redis-cli|valkey-cli flushall|flushdb",
		"bq rm",
		"heroku pg:reset",
		"mongorestore +--drop",
	)
}

// isDestructive reports whether two adjacent words of a query drop or empty stored data.
func isDestructive(word, next string) bool {
	switch word {
	case "drop", "truncate":
		return next != "" && !shell.In("from as is *,", next) // otherwise it is the name of a column
	case "delete":
		return next == "from"
	case "detach":
		return next == "delete"
	}
	return shell.In("drop( dropdatabase(* deletemany(* remove({* flushall flushdb", word)
}

// sendsQuery reports whether a database client is given a query in which two adjacent words pass the test.
func (op *operation) sendsQuery(test func(word, next string) bool) bool {
	const queryArguments = databaseClients + " sql query execute --query --sql --query-string --command"
	if !op.intent().external || op.Args.Has(":memory:") {
		return false
	}
	if !shell.In(databaseClients, op.Name) && !op.Args.Has(queryArguments) {
		return false
	}
	texts := append(shell.Args{op.Stdin}, op.Args...)
	if shell.In("redis-cli valkey-cli", op.Name) && !op.Args.Has("eval EVAL") {
		texts = texts[:1] // the arguments are one command and its keys, not a query
	}
	for _, text := range texts {
		words := append(queryWords(text.Text), "")
		for i := 1; i < len(words) && !shell.In(`explain \h \help help`, words[0]); i++ {
			if test(words[i-1], words[i]) {
				return true
			}
		}
	}
	return false
}

// queryWords returns the words of a query in SQL or a similar language, in lower case, without strings and comments.
func queryWords(text string) []string {
	option, value, found := strings.Cut(text, "=")
	if found && strings.HasPrefix(option, "-") && !strings.Contains(option, " ") {
		text = value
	} else if shell.In("-e* -c*", text) {
		text = text[2:]
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n;.)\"", r) }
	var words []string
	for text != "" {
		end := strings.IndexAny(text, "'-/")
		if end < 0 {
			end = len(text)
		}
		words = append(words, strings.FieldsFunc(strings.ToLower(text[:end]), isSeparator)...)
		switch text = text[end:]; {
		case strings.HasPrefix(text, "'"):
			_, text, _ = strings.Cut(text[1:], "'")
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text, "*/")
		case text != "":
			text = text[1:]
		}
	}
	return words
}
