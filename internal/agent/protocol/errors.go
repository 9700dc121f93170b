package protocol

import (
	"errors"
	"fmt"
)

// ErrLasting marks a failure that no further attempt mends, but only a person.
var ErrLasting = errors.New("lasting")

type lastingError struct{ error }

func (lastingError) Is(target error) bool { return target == ErrLasting }

// Lasting returns an error that is ErrLasting, also for the caller of a verb.
func Lasting(format string, args ...any) error { return lastingError{fmt.Errorf(format, args...)} }
