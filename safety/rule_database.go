package safety

import (
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

const databaseClients = "psql pgcli mysql mariadb mycli mysqlsh sqlite3 duckdb sqlcmd sqlplus isql cqlsh clickhouse* cockroach snowsql snow bq trino presto " +
	"beeline spark-sql usql influx mongo mongosh redis-cli valkey-cli cypher-shell turso pscale"

func databaseRules() ruleFamily {
	return ruleFamily{"Databases", []rule{{
		ID: "database-destroy", Action: block, Match: destroysData,
		Why: "it drops or empties stored data; let the tests make their own throwaway database, or write a migration for review",
		Hits: []string{`psql -c "DROP TABLE users"`, "echo 'delete from orders' | mysql shop", "redis-cli FLUSHALL", "dropdb app",
			`mongosh --eval 'db.users.drop()'`, `docker exec db psql -c "truncate t"`},
		Misses: []string{`psql -c "SELECT 'DROP TABLE x'"`, "grep 'DROP TABLE' schema.sql", `sqlite3 :memory: "drop table t"`},
	}}}
}

func destroysData(s *step) bool {
	return s.sendsQuery(isDestructive) || s.intent().foreign &&
		s.uses("dropdb|dropuser", "mysqladmin|mariadb-admin .. drop", "redis-cli|valkey-cli flushall|flushdb", "bq rm", "heroku pg:reset", "mongorestore +--drop")
}

func isDestructive(word, next string) bool {
	return shell.In("drop( dropdatabase(* deletemany(* remove({* flushall flushdb", word) ||
		next != "" && !shell.In("from as is *,", next) && (word == "truncate" || word == "drop") || word == "delete" && next == "from" || word == "detach" && next == "delete"
}

// sendsQuery reports whether a database client is given a query in which a word, with the next, passes the test.
func (s *step) sendsQuery(test func(word, next string) bool) bool {
	if !s.intent().foreign || s.Args.Has(":memory:") ||
		!shell.In(databaseClients, s.Name) && !s.Args.Has(databaseClients+" sql query execute --query --sql --query-string --command") {
		return false
	}
	texts := append(shell.Args{s.Stdin}, s.Args...)
	if shell.In("redis-cli valkey-cli", s.Name) && !s.Args.Has("eval EVAL") { // its other arguments are one command, with keys
		texts = texts[:1]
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

// queryWords reads SQL, and the query languages like it, outside its strings and comments.
func queryWords(text string) []string {
	if option, value, found := strings.Cut(text, "="); found && strings.HasPrefix(option, "-") && !strings.Contains(option, " ") {
		text = value
	} else if shell.In("-e* -c*", text) {
		text = text[2:]
	}
	var words []string
	for text != "" {
		end := strings.IndexAny(text, "'-/")
		if end < 0 {
			end = len(text)
		}
		words = append(words, strings.FieldsFunc(strings.ToLower(text[:end]), func(r rune) bool { return strings.ContainsRune(" \t\r\n;.)\"", r) })...)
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
