package child

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// The relay is a second process, from this one's executable. It copies the child's standard error
// to the real one, and goes on if this process is killed: a pipe with no reader would kill the
// child. As a member of the same process group, it also tells which signals went to the group.
const relayName = "stderr-relay"

// The relay's descriptors, beside its standard error.
const (
	relayInput   = 0 // the pipe that the child writes to
	relayCopy    = 1 // a pipe to this process
	relayControl = 3 // a socket, on which it gets requests of one byte
)

// A request is flushRequest, or else a signal's number. The relay answers that with the same byte
// if it has had the signal too, and with 0 if not.
const flushRequest = 0

// relayPatience is how long a relay may take to answer before it is taken to be stopped.
const relayPatience = 5 * time.Second

// A relay is this side of it. A nil one does nothing.
type relay struct {
	childEnd *os.File
	copied   chan struct{} // closed when the copy has ended

	mu      sync.Mutex // held from a question to its answer
	control *os.File
}

// startRelay changes files, the child's standard descriptors, to go through the relay.
func startRelay(copyTo io.Writer, files []uintptr) (*relay, error) {
	input, childEnd, inputErr := os.Pipe()
	copies, copyEnd, copyErr := os.Pipe()
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err := errors.Join(inputErr, copyErr, err); err != nil {
		return nil, err
	}
	r := &relay{childEnd: childEnd, copied: make(chan struct{}), control: os.NewFile(uintptr(sockets[0]), "relay")}
	_, err = syscall.ForkExec("/proc/self/exe", []string{relayName}, &syscall.ProcAttr{
		Env: []string{"GOMAXPROCS=2"}, Dir: "/", Files: []uintptr{input.Fd(), copyEnd.Fd(), 2, uintptr(sockets[1])},
	})
	if err = errors.Join(err, input.Close(), copyEnd.Close(), unix.Close(sockets[1])); err == nil {
		_, err = r.control.Read(make([]byte, 1)) // it now survives signals
	}
	if err != nil {
		return nil, errors.Join(err, r.control.Close(), childEnd.Close(), copies.Close())
	}
	if !term.IsTerminal(2) {
		if files[2] = childEnd.Fd(); sameOutputs() {
			files[1] = files[2]
		}
	}
	go func() {
		defer close(r.copied)
		_, _ = io.Copy(copyTo, copies) // what is missing is only not recorded
	}()
	return r, nil
}

// sameOutputs reports whether standard output and error go to one place, as after 2>&1. Their lines
// stay in order only if both take the same way.
func sameOutputs() bool {
	out, outErr := os.Stdout.Stat()
	errs, err := os.Stderr.Stat()
	return outErr == nil && err == nil && os.SameFile(out, errs) && out.Mode()&os.ModeDevice == 0
}

// handedOver lets the relay see the end of the child's output.
func (r *relay) handedOver() {
	if r != nil {
		_ = r.childEnd.Close() // nothing was written
	}
}

func (r *relay) alsoGot(s syscall.Signal) bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := []byte{byte(s)}
	_, err := r.control.Write(answer)
	if err = errors.Join(err, r.control.SetReadDeadline(time.Now().Add(relayPatience))); err == nil {
		_, err = r.control.Read(answer)
	}
	if err != nil {
		_ = r.control.Close() // a late answer would be taken for the next one's
	}
	return err == nil && answer[0] == byte(s)
}

// flush waits until all that the child wrote has been passed on. Its descendants may write more.
// If the real standard error is not being read, a signal ends the wait.
func (r *relay) flush(impatient <-chan struct{}) {
	if r == nil {
		return
	}
	if _, err := r.control.Write([]byte{flushRequest}); err == nil {
		select {
		case <-r.copied:
			return
		case <-impatient:
		}
	}
	select {
	case <-r.copied:
	case <-time.After(time.Second):
	}
}
