package objfile

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/profstore/profstore/internal/native/unwind"
)

// maxTableBytes is the most that is read of one section, or of all DWARF, once it is decompressed.
const maxTableBytes = 256 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxTableBytes>>20)

// An image is the headers of one ELF file.
type image struct {
	*elf.File
	size    uint64
	code    []*elf.Prog
	damaged error // why the section headers were passed over
}

func openImage(r io.ReaderAt, size int64) (*image, error) {
	img := &image{size: uint64(size)}
	open := func() (err error) {
		img.File, err = elf.NewFile(io.NewSectionReader(r, 0, size))
		return err
	}
	// A program runs without its section headers, and can be unwound without them.
	if img.damaged = catch(open); img.damaged != nil {
		if r = (withoutSections{r}); catch(open) != nil {
			return nil, fmt.Errorf("not a sound ELF file: %w", img.damaged)
		}
	}
	for _, p := range img.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			img.code = append(img.code, p)
		}
	}
	return img, nil
}

// withoutSections reads a 64-bit ELF file as if it had no section headers.
type withoutSections struct{ io.ReaderAt }

func (r withoutSections) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	for at := offset; at < min(offset+int64(n), 64); at++ {
		if at >= 40 && at < 48 || at >= 58 { // e_shoff; e_shentsize, e_shnum and e_shstrndx
			p[at-offset] = 0
		}
	}
	return n, err
}

func hasBytes(s *elf.Section) bool { return s != nil && s.Type != elf.SHT_NOBITS && s.Size > 0 }

// section returns the contents of a section, or nil if there is none.
func (img *image) section(s *elf.Section) ([]byte, error) {
	if !hasBytes(s) {
		return nil, nil
	}
	if s.FileSize > img.size {
		return nil, io.ErrUnexpectedEOF
	}
	return readWhole(s.Open(), s.Size)
}

func readWhole(r io.Reader, size uint64) ([]byte, error) {
	if size > maxTableBytes {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	return data, nil
}

func (img *image) buildID() string {
	const maxNoteBytes = 64 << 10
	var notes []io.Reader
	if s := img.Section(".note.gnu.build-id"); hasBytes(s) { // Go's linker puts it in no segment of its own
		notes = append(notes, s.Open())
	}
	for _, p := range img.Progs {
		if p.Type == elf.PT_NOTE {
			notes = append(notes, p.Open())
		}
	}
	for _, r := range notes[:min(len(notes), 16)] {
		data, _ := io.ReadAll(io.LimitReader(r, maxNoteBytes))
		if id := NotedBuildID(data, img.ByteOrder); id != "" {
			return id
		}
	}
	return ""
}

// NotedBuildID returns the build ID among some ELF notes, or "".
func NotedBuildID(notes []byte, order binary.ByteOrder) string {
	const gnuBuildID = 3
	for len(notes) >= 12 {
		nameSize, size, kind := uint64(order.Uint32(notes)), uint64(order.Uint32(notes[4:])), order.Uint32(notes[8:])
		start := 12 + (nameSize+3)&^3
		if start+size > uint64(len(notes)) {
			break
		}
		if kind == gnuBuildID && string(notes[12:12+nameSize]) == "GNU\x00" {
			return hex.EncodeToString(notes[start : start+size])
		}
		notes = notes[min(start+(size+3)&^3, uint64(len(notes))):]
	}
	return ""
}

func (img *image) ehFrame() (unwind.Table, error) {
	if s := img.Section(".eh_frame"); hasBytes(s) {
		data, err := img.section(s)
		if err != nil {
			return unwind.Table{}, err
		}
		return unwind.ParseTable(data, s.Addr)
	}
	for _, header := range img.Progs {
		if header.Type == elf.PT_GNU_EH_FRAME {
			return img.ehFrameByHeader(header)
		}
	}
	return unwind.Table{}, nil
}

// ehFrameByHeader finds the table as the loader does, through .eh_frame_hdr.
func (img *image) ehFrameByHeader(header *elf.Prog) (unwind.Table, error) {
	const relative32 = 0x1b // DW_EH_PE_pcrel | DW_EH_PE_sdata4, which every linker uses
	head, err := readWhole(header.Open(), 8)
	if err != nil || head[1] != relative32 {
		return unwind.Table{}, errors.New("its header is malformed")
	}
	address := header.Vaddr + 4 + uint64(int32(img.ByteOrder.Uint32(head[4:])))
	for _, p := range img.Progs {
		if at := address - p.Vaddr; p.Type == elf.PT_LOAD && at < p.Filesz && p.Filesz <= img.size {
			data, err := readWhole(io.NewSectionReader(p, int64(at), int64(p.Filesz-at)), p.Filesz-at)
			if err != nil {
				return unwind.Table{}, err
			}
			return unwind.ParseTable(data, address)
		}
	}
	return unwind.Table{}, errors.New("it is in no segment")
}

func (img *image) debugFrame() (unwind.Table, error) {
	data, err := img.section(img.Section(".debug_frame"))
	if data == nil {
		return unwind.Table{}, err
	}
	return unwind.ParseTable(data, 0)
}
