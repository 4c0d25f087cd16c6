package stack

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

const (
	loopback = "127.0.0.1"

	firstPort = 10000
	// usualEphemeralPort is the lowest port that Linux gives to clients by
	// default. The range on macOS begins higher.
	usualEphemeralPort = 32768
	portAttempts       = 1000
)

// reservations holds a UDP socket on the number of each TCP port handed out.
// That is a lock which every process of every user sees, which is not in the
// server's way, and which the kernel releases when this process ends.
var reservations = struct {
	sync.Mutex
	byPort map[int]*net.UDPConn
}{byPort: map[int]*net.UDPConn{}}

// FreePort returns a free TCP port on 127.0.0.1. While this process lives, no
// other call in any process returns it. It lies below the ports that the kernel
// gives to clients, so it is still free when a stopped server starts again.
func FreePort() (int, error) {
	limit := portLimit()
	var last error
	for range portAttempts {
		port := firstPort + rand.IntN(limit-firstPort)
		last = reservePort(port)
		if last == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port from %d to %d: %w", firstPort, limit-1, last)
}

func reservePort(port int) error {
	lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(loopback), Port: port})
	if err != nil {
		return err
	}
	if err := probePort(port); err != nil {
		return errors.Join(err, lock.Close())
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.byPort[port] = lock
	return nil
}

func releasePort(port int) error {
	reservations.Lock()
	defer reservations.Unlock()
	lock := reservations.byPort[port]
	delete(reservations.byPort, port)
	return lock.Close()
}

// probePort fails if the TCP port is taken. net.Listen would race: a child
// forked meanwhile keeps the socket, and so the port, until it calls exec.
func probePort(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	err = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	return errors.Join(err, syscall.Close(socket))
}

// portLimit returns the port at which the clients' range begins, unless that
// range was widened so far that it leaves no room beneath.
func portLimit() int {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err != nil {
		return usualEphemeralPort
	}
	var lowest int
	if _, err := fmt.Sscan(string(text), &lowest); err != nil || lowest < firstPort+portAttempts {
		return usualEphemeralPort
	}
	return lowest
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
