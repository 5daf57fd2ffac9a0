package registry

import (
	"context"
	"errors"
	"time"
)

// Await is ByID that waits for a registry which is down: for as long as patience,
// or without end if that is 0. It tells trouble why it waits.
func (c *Client) Await(ctx context.Context, id int, patience time.Duration, trouble func(error)) (*Schema, error) {
	began := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		schema, err := c.ByID(ctx, id)
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused || patience > 0 && time.Since(began) > patience {
			return schema, err
		}
		if ctx.Err() == nil {
			trouble(err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}
