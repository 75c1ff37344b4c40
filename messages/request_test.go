package messages_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func arrayOf(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestNoShapeOfSubmissionTakesMuchMoreMemoryThanItsSize(t *testing.T) {
	const n = 200_000
	for body, cause := range map[string]string{
		arrayOf("{}", n):                                                 "holds 200000 tasks, and the limit is 10000",
		`{"text":` + arrayOf("[]", n) + `}`:                              "text must be a string",
		`{"text":"x","retry":` + arrayOf("{}", n) + `}`:                  "retry must be a bool",
		`{"text":"x","reply_to":` + arrayOf("{}", n) + `}`:               "the limit is 16384",
		`{"text":"x","own":{"plan":{"agent":` + arrayOf("{}", n) + `}}}`: "own does not have the right shape",
		`{"text":"x","a":` + strings.Repeat(`{"a":`, n):                  "bad JSON",

		`{"text":"x","reply_to":` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + "}": "nests 65 deep",
	} {
		var got []messages.Parsed
		data := []byte(body)
		if used := allocated(func() { got = messages.ParseSubmissions(data) }); used > 3<<20 {
			t.Errorf("%.40q, of %d bytes, took %d", body, len(body), used)
		}
		if len(got) != 1 || !strings.Contains(fmt.Sprint(got[0].Err), cause) {
			t.Errorf("%.40q gives %d results, the first %.200v; want %q", body, len(got), got[0].Err, cause)
		}
	}
}

func TestAMessageOverTheLimitIsAnsweredWhereItsFirstTaskWouldBe(t *testing.T) {
	const item = `{"text":"x","key":"k","reply_to":7}`
	if got := messages.ParseSubmissions([]byte(arrayOf(item, messages.MaxTasks))); len(got) != messages.MaxTasks {
		t.Errorf("%d tasks at the limit", len(got))
	}
	got := messages.ParseSubmissions([]byte(arrayOf(item, messages.MaxTasks+1)))
	if len(got) != 1 || got[0].Err == nil || got[0].Key != "" || string(got[0].ReplyTo) != "7" {
		t.Errorf("%d results, the first %+v", len(got), got[0])
	}
}

func TestARequestIsBoundedBeforeItIsDecoded(t *testing.T) {
	for body, cause := range map[string]string{
		`{"try":` + arrayOf("{}", 300_000) + `,"updates":[]}`:               "objects",
		`{"show_all":` + arrayOf(`""`, 400_000) + `}`:                       "values",
		`{"x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}": "nests",
	} {
		var asQuery, asReport error
		data := []byte(body)
		used := allocated(func() {
			asQuery = messages.DecodeRequest(data, new(messages.Query))
			_, asReport = messages.DecodeReport(data)
		})
		if strings.Count(fmt.Sprint(asQuery, asReport), cause) != 2 || used > 1<<20 {
			t.Errorf("%.30q took %d bytes: %v; %v", body, used, asQuery, asReport)
		}
	}
	quoted := messages.Encode(messages.Query{Show: strings.Repeat(`\"[{,`, 400_000)})
	if err := messages.DecodeRequest(quoted, new(messages.Query)); err != nil {
		t.Errorf("what is inside a string counts: %v", err)
	}
}

// An array is split where encoding/json splits it.
func FuzzSplitSubmissions(f *testing.F) {
	f.Add([]byte(`[{"text":"a\\","x":[1,{"y":"],"}]} , {"text":"\"},{"}, 7, "s" ]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var items []json.RawMessage
		if json.Unmarshal(data, &items) != nil || len(items) == 0 || items[0][0] != '{' {
			return
		}
		all := messages.SplitSubmissions(data, len(data))
		if all.Len() != len(items) {
			t.Fatalf("%d items in place of %d", all.Len(), len(items))
		}
		for i, item := range items {
			if all.Size(i) != len(item) {
				t.Fatalf("item %d has %d bytes in place of %d", i, all.Size(i), len(item))
			}
		}
	})
}

const report = `{"session":"s","leaving":true,"hello":{"slots":2,"labels":{"a":"b\n"},"programs":{"go":true}},
"steps":[{"task":"1","step":1}],"updates":[{"task":"1","step":1,"kind":"run","phase":4,"reading":{"file":"YQ=="},
"reason":"\u00e9\ud83d\ude00",
"result":{"outcome":"ok","answer":"a","cost_usd":1.5e-3,"change":{"base":"b","flags":["x"]}}}],"other":[{"a":null}]}`

// Whatever a report holds must survive the log.
func FuzzDecodeReport(f *testing.F) {
	f.Add([]byte(report))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := messages.DecodeReport(data)
		if err != nil {
			return
		}
		line := messages.Encode(got)
		var back messages.Report
		if err := messages.Decode(line, &back); err != nil || !json.Valid(line) {
			t.Fatalf("it encodes as %q: %v", line, err)
		}
	})
}

// BenchmarkDecoding gives the cost for one task.
func BenchmarkDecoding(b *testing.B) {
	const tasks = 100
	var sent messages.Report
	for i := range tasks {
		id := messages.StepID{Task: fmt.Sprint(10000 + i), Step: 1}
		result := &messages.Result{Outcome: messages.OutcomeOK, Answer: "hello"}
		sent.Updates = append(sent.Updates,
			messages.Update{StepID: id, Kind: messages.StepRun, Phase: messages.Started},
			messages.Update{StepID: id, Kind: messages.StepRun, Phase: messages.Finished, Result: result})
	}
	report := messages.Encode(&sent)
	submissions := []byte(arrayOf(`{"text":"hello","key":"ABCDEFGHIJKLMNOPQRSTUVWXYZ","agent":"echo"}`, tasks))
	for name, decode := range map[string]func(){
		"submission":        func() { messages.ParseSubmissions(submissions) },
		"report":            func() { _, _ = messages.DecodeReport(report) },
		"report as request": func() { _ = messages.DecodeRequest(report, new(messages.Report)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decode()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/tasks, "ns/task")
		})
	}
}
