package messages

import (
	"encoding/json"
	"fmt"
)

// What a request may hold. Three bytes of JSON can stand for a struct of hundreds, so its size is no bound.
const (
	maxObjects = 30_000
	maxValues  = 300_000
	// MaxDepth is how deep a reply_to may nest. It goes into events, which every observer must be able to read.
	MaxDepth = 64
)

func checkOutline(data []byte) error {
	switch o := outlineOf(data, nil); {
	case o.objects > maxObjects:
		return fmt.Errorf("it holds %d objects; the limit is %d", o.objects, maxObjects)
	case o.values > maxValues:
		return fmt.Errorf("it holds %d values; the limit is %d", o.values, maxValues)
	case o.depth > 2*MaxDepth:
		return fmt.Errorf("it nests %d deep; the limit is %d", o.depth, 2*MaxDepth)
	}
	return nil
}

// DecodeRequest is Decode for what others send to the lead. It uses encoding/json, and bounded memory.
func DecodeRequest(data []byte, v any) error {
	if err := checkOutline(data); err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// DecodeReport reads a worker's report in bounded memory. It keeps the quicker
// decoder, since every task is reported on twice.
func DecodeReport(data []byte) (*Report, error) {
	if err := checkOutline(data); err != nil {
		return nil, err
	}
	report := new(Report)
	return report, Decode(data, report)
}
