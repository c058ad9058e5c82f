package caller

import (
	"encoding/binary"
	"strings"
)

// parseProcArgs reads macOS's kern.procargs2: the number of arguments, the
// executable's path, padding, the arguments, and then the environment. It
// builds everywhere so that it is tested everywhere.
func parseProcArgs(block []byte) []string {
	const countSize = 4
	if len(block) < countSize {
		return nil
	}
	_, rest, _ := strings.Cut(string(block[countSize:]), "\x00")
	fields := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return fields[:min(int(binary.LittleEndian.Uint32(block)), len(fields))]
}
