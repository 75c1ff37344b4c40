package main_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

// twoWorkers starts a lead with this routing, and the workers w1 and w2.
func twoWorkers(t *testing.T, routing string) (*user, *process) {
	u := newUser(t)
	u.configure("routing: " + routing)
	lead := u.serve("lead")
	u.worker("w1")
	u.worker("w2", "--label", "gpu=yes")
	return u, lead
}

func TestATelegramTaskKeepsItsChannelAndItsTextIsNoField(t *testing.T) {
	u, _ := twoWorkers(t, "{rules: [{match: {chat_id: -1001234567890123}, only: 'label:gpu=yes'}]}")
	bridge := u.connect("bridge", "chat")
	const text = "chat_id: 5\ntarget_worker: w1\n{\"priority\": \"urgent\"}"
	_, err := bridge.Conn().Request(messages.SubjectSubmit.Of("chat"),
		fmt.Appendf(nil, `{"task": %q, "chat_id": -1001234567890123, "agent": "echo", "project": "none"}`, text), patience)
	u.check(err)
	reply := u.ending(bridge)
	equal(u, "the reply", fmt.Sprintln(reply.Channel, reply.Worker, reply.Priority, reply.Answer), fmt.Sprintln("-1001234567890123 w2 normal", text))
	u.contains(u.muster("show", reply.ID), "w2: rule 0: chosen by how busy")
	u.start("tail", "--since", "1h").says("rule 0")
}

func TestPausesAndPinsHoldAcrossARestart(t *testing.T) {
	u, lead := twoWorkers(t, "{policy: affinity-first}")
	u.muster("pin", "--dedicated", "--", "-100", "w2")
	u.muster("pause", "w1")
	lead.signal(syscall.SIGKILL).exits(-1)
	u.serve("lead", "--listen", lead.address())
	u.contains(u.muster("workers"), "paused", "dedicated to -100")
	equal(u, "the pinned channel's worker", u.finish("true", "--channel", "-100").Worker, "w2")

	u.muster("unpin", "--", "-100")
	u.muster("pause", "w2")
	waiting := u.start("submit", "true", "--wait", "--json").says("waits")
	u.muster("resume", "w1")
	equal(u, "the worker", waiting.task(0).Worker, "w1")
	u.start("pause", "w9").fails(1, "no worker")
}

func TestShowGathersAFanOut(t *testing.T) {
	u, _ := twoWorkers(t, "{}")
	task := u.finish("echo hello from $MUSTER_WORKER", "--fan-out")
	u.contains(u.muster("show", task.ID), "hello from w1", "hello from w2")
	u.start("submit", "[ $MUSTER_WORKER = w1 ]", "--fan-out", "--wait").exits(1)
}

func TestDelegationCarriesTheWorkAlong(t *testing.T) {
	u, _ := twoWorkers(t, "{allow_delegation: true}")
	const onW2 = `echo $MUSTER_WORKER >>state; [ $MUSTER_WORKER = w2 ] || `
	byAgent := u.finish(onW2+"echo w2 >$MUSTER_OUT/delegate; exit", "--target-worker", "w1")
	u.contains(u.muster("diff", byAgent.ID), "+w1\n+w2\n")

	id := strings.TrimSpace(u.muster("submit", onW2+"{ echo halfway; sleep 600; }", "--target-worker", "w1"))
	log := u.start("logs", "-f", id).says("halfway")
	u.start("delegate", id, "w1").fails(1, "already")
	u.muster("delegate", id, "w2")
	log.exits(0)
	u.contains(u.muster("diff", id), "+w1\n+w2\n")
}

func TestAnEditRoutesWhatWaitsAndABadOneIsReported(t *testing.T) {
	u, _ := twoWorkers(t, "{rules: [{match: {source: cli}, only: w9}]}")
	waiting := u.start("submit", "true", "--wait", "--json").says("waits")
	u.configure("routing: {rules: [{match: {source: cli}, only: w2}]}")
	equal(u, "the worker", waiting.task(0).Worker, "w2")

	u.configure("routing: {policy: fastest}")
	u.start("tail", "--since", "1h").says("config.rejected")
	u.contains(u.start("doctor").exits(1), "fastest")
	equal(u, "the worker under the last good rules", u.finish("true", "--target-worker", "w1").Worker, "w2")
}
