package safety

import (
	"slices"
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
	aim := s.intent()
	if !aim.foreign && s.Name != "ssh" || s.Args.Has(":memory:") {
		return false
	}
	if s.uses("dropdb|dropuser", "mysqladmin|mariadb-admin .. drop", "redis-cli|valkey-cli .. flushall|flushdb", "bq rm", "mongorestore +--drop") {
		return true
	}
	isClient := shell.In(databaseClients, s.Name) || s.Args.Has(databaseClients+" sql query execute --query --sql --query-string --command")
	return isClient && slices.ContainsFunc(append(shell.Args{s.Stdin}, s.Args...), func(w shell.Word) bool { return isDestructiveQuery(w.Text) })
}

// isDestructiveQuery reads SQL, and the query languages like it, outside its strings and comments.
func isDestructiveQuery(text string) bool {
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
	for i, word := range words {
		if shell.In("drop( dropdatabase(* deletemany(* remove({* flushall flushdb", word) ||
			i+1 < len(words) && (word == "truncate" || word == "drop" || word == "delete" && words[i+1] == "from" || word == "detach" && words[i+1] == "delete") {
			return words[0] != "explain"
		}
	}
	return false
}
