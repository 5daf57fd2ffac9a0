package parser

import (
	"sync"

	"github.com/xwb1989/sqlparser"
)

// The limits of the memory of shapes.
const (
	mostShapes   = 1024
	longestShape = 512
)

// shapes remembers the trees that sqlparser has made, which nothing changes. A respelling
// has no names or literals, so look-ups that differ only in those need one parse between them.
var shapes struct {
	sync.RWMutex
	known map[string]sqlparser.Statement
}

func parseShape(sql string) (sqlparser.Statement, error) {
	shapes.RLock()
	statement := shapes.known[sql]
	shapes.RUnlock()
	if statement != nil {
		return statement, nil
	}
	statement, err := sqlparser.Parse(sql)
	if err == nil && len(sql) <= longestShape {
		shapes.Lock()
		defer shapes.Unlock()
		if shapes.known == nil || len(shapes.known) >= mostShapes {
			shapes.known = map[string]sqlparser.Statement{}
		}
		shapes.known[sql] = statement
	}
	return statement, err
}
