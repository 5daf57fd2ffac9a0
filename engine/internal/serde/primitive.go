package serde

import (
	"encoding/binary"
	"fmt"
	"math"

	"tumble/engine/internal/value"
)

// primitiveSizes lists the kinds of the KAFKA format; 0 means any length.
var primitiveSizes = map[value.Kind]int{
	value.KindInt: 4, value.KindBigint: 8, value.KindDouble: 8, value.KindString: 0, value.KindBytes: 0,
}

func checkPrimitive(columns []value.Field) error {
	if len(columns) > 1 {
		return fmt.Errorf("the KAFKA format holds a single column, not %d: use JSON", len(columns))
	}
	if _, ok := primitiveSizes[columns[0].Type.Kind]; !ok {
		return fmt.Errorf("the KAFKA format holds only INTEGER, BIGINT, DOUBLE, STRING or BYTES, and %s is %s: use JSON",
			columns[0].Name, columns[0].Type)
	}
	return nil
}

// A primitive is the KAFKA format: one value, as Kafka's own serialisers write it.
type primitive struct {
	name string
	kind value.Kind
	size int
	used bool
}

func newPrimitiveDecoder(_ Format, columns []value.Field, used []bool) Decoder {
	kind := columns[0].Type.Kind
	return &primitive{name: columns[0].Name, kind: kind, size: primitiveSizes[kind], used: used[0]}
}

func newPrimitiveEncoder(_ Format, columns []value.Field) (Encoder, error) {
	return &primitive{kind: columns[0].Type.Kind}, nil
}

func (p *primitive) Decode(_ *value.Arena, data []byte, row []value.Value) error {
	switch {
	case data == nil:
		return ErrNull
	case !p.used:
	case p.kind == value.KindString:
		row[0] = value.StringOf(data)
	case p.kind == value.KindBytes:
		row[0] = value.Bytes(data)
	case len(data) != p.size:
		return p.wrongSize(data)
	case p.kind == value.KindInt:
		row[0] = value.Int(int32(binary.BigEndian.Uint32(data)))
	case p.kind == value.KindBigint:
		row[0] = value.Bigint(int64(binary.BigEndian.Uint64(data)))
	default:
		row[0] = value.Double(math.Float64frombits(binary.BigEndian.Uint64(data)))
	}
	return nil
}

func (p *primitive) wrongSize(data []byte) error {
	hint := ""
	switch {
	case len(data) > 0 && isText(data):
		hint = fmt.Sprintf("; it looks like the text %s: declare it as STRING, or use the JSON or DELIMITED format", excerpt(data))
	case len(data) == 4:
		hint = "; it may be an INTEGER"
	case len(data) == 8:
		hint = "; it may be a BIGINT or a DOUBLE"
	case Framed(data):
		hint = resemblance(data, "KAFKA")
	}
	return fmt.Errorf("column %s: %s in the KAFKA format takes %d bytes, but found %d%s", p.name, p.kind, p.size, len(data), hint)
}

func (p *primitive) Append(dst []byte, row []value.Value) ([]byte, bool, error) {
	switch v := row[0]; {
	case v.IsNull():
		return dst, true, nil
	case p.kind == value.KindInt:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Int())), false, nil
	case p.kind == value.KindBigint:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int())), false, nil
	case p.kind == value.KindDouble:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float())), false, nil
	default:
		return notNil(append(dst, v.Str()...)), false, nil
	}
}

// notNil keeps empty output from being taken for a Kafka null.
func notNil(out []byte) []byte {
	if out == nil {
		return []byte{}
	}
	return out
}
