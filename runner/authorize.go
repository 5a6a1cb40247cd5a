package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/safety/proxy"
)

// authorize decides, counts and records. Every call passes here, whether an agent, a subagent or the proxy
// makes it. The call may run only if the error is nil and the verdict is Allow.
func (r *run) authorize(ctx context.Context, id string, pending call.Call) (call.Decision, error) {
	began := time.Now()
	defer r.journal.Busy("the gate's verdict on " + pending.Tool)()
	decision := r.gate.Decide(ctx, pending, &r.ledger.history, func(escalation call.Decision) {
		_ = r.ledger.record(id, pending, escalation, time.Since(began)) // An escalation reaches no limit.
	})
	if err := context.Cause(ctx); err != nil {
		return decision, err
	}
	if err := r.ledger.record(id, pending, decision, time.Since(began)); err != nil {
		return decision, err
	}
	return decision, context.Cause(r.life.ctx)
}

// authorizeHost is authorize for the proxy.
func (r *run) authorizeHost(ctx context.Context, host string, port int, command string) error {
	input, err := json.Marshal(map[string]any{"host": host, "port": port})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.life.ctx, cancel)()
	decision, err := r.authorize(ctx, r.ledger.nextID(), call.Call{Tool: call.Network, Input: input, Cause: command})
	if err == nil && decision.Verdict == call.Allow {
		return nil
	}
	reason := decision.Reason
	if err != nil {
		reason = err.Error()
	}
	reason = r.project.Secrets.Redact(reason) // The proxy sends it to the command.
	if err != nil || decision.IsUndecided() {
		return fmt.Errorf("%w: %s", proxy.ErrUndecided, reason)
	}
	return errors.New(reason)
}
