#include "sbom/metadata/program.h"

#include "base/text/path.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Most of an image's files are small, and no Go or Rust program is. */
#define SMALL_FILE (64 * KIB)
#define MAX_SEGMENTS 64

#define FIELD_OF(program, bytes, type, member) \
	program_number(program, bytes, offsetof(type, member), sizeof(((type *)0)->member))
#define FIELD(program, bytes, type, member)                                    \
	((program)->is_64_bit ? FIELD_OF(program, bytes, Elf64_##type, member) \
			      : FIELD_OF(program, bytes, Elf32_##type, member))
#define HEADER(program, member) FIELD(program, (program)->bytes, Ehdr, member)

bool may_be_program(const struct tree_entry *file)
{
	const char *name = path_name(file->path);

	if (file->content.size < sizeof(Elf64_Ehdr))
		return false;
	return (file->mode & 0111) || file->content.size >= SMALL_FILE || strstr(name, ".so");
}

bool program_open(struct program *program, const struct store *store, const struct tree_entry *file,
		  struct error *err)
{
	unsigned char ident[EI_NIDENT];
	AUTO(extent) bytes = { .fd = -1 };

	if (!may_be_program(file))
		return true;
	if (!content_open(store, file, &bytes, err))
		return false;
	if (pread(bytes.fd, ident, sizeof(ident), (off_t)bytes.offset) != sizeof(ident))
		return fail(err, FAULT_SYSTEM, "cannot read it from the cache");
	if (memcmp(ident, ELFMAG, SELFMAG) != 0)
		return true;
	size_t lead = bytes.offset % (size_t)getpagesize(), size = lead + file->content.size;
	char *mapping =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE, bytes.fd, (off_t)(bytes.offset - lead));

	if (mapping == MAP_FAILED)
		return fail_errno(err, "cannot map it from the cache");
	*program = (struct program){ .bytes = { mapping + lead, file->content.size },
				     .is_64_bit = ident[EI_CLASS] == ELFCLASS64,
				     .is_big_endian = ident[EI_DATA] == ELFDATA2MSB,
				     .mapping = mapping,
				     .mapping_size = size };
	return true;
}

void program_release(struct program *program)
{
	if (program->mapping)
		munmap(program->mapping, program->mapping_size);
}

static struct str slice(struct str bytes, uint64_t offset, uint64_t size)
{
	if (offset >= bytes.len)
		return str_from("");
	return (struct str){ bytes.ptr + offset, MIN(size, bytes.len - offset) };
}

uint64_t program_number(const struct program *program, struct str bytes, uint64_t offset,
			size_t size)
{
	struct str field = slice(bytes, offset, size);
	uint64_t number = 0;

	for (size_t i = 0; field.len == size && i < size; i++)
		number = number << 8 |
			 (unsigned char)field.ptr[program->is_big_endian ? i : size - 1 - i];
	return number;
}

static struct str section_header(const struct program *program, uint64_t index)
{
	uint64_t size = HEADER(program, e_shentsize);

	return slice(program->bytes, HEADER(program, e_shoff) + index * size, size);
}

static struct str section_bytes(const struct program *program, struct str header)
{
	if (FIELD(program, header, Shdr, sh_type) == SHT_NOBITS) /* as in a file of debug symbols */
		return str_from("");
	return slice(program->bytes, FIELD(program, header, Shdr, sh_offset),
		     FIELD(program, header, Shdr, sh_size));
}

struct str program_section(const struct program *program, const char *name)
{
	struct str names =
		section_bytes(program, section_header(program, HEADER(program, e_shstrndx)));
	const struct str wanted = { name, strlen(name) + 1 };

	for (uint64_t i = 0, count = HEADER(program, e_shnum); i < count; i++) {
		struct str header = section_header(program, i);

		if (str_eq(slice(names, FIELD(program, header, Shdr, sh_name), wanted.len), wanted))
			return section_bytes(program, header);
	}
	return str_from("");
}

struct segment {
	struct str bytes;
	uint64_t address;
	bool is_writable;
};

/* Empty unless it is one that is loaded. */
static struct segment segment_at(const struct program *program, uint64_t index)
{
	uint64_t size = HEADER(program, e_phentsize);
	struct str header = slice(program->bytes, HEADER(program, e_phoff) + index * size, size);

	if (FIELD(program, header, Phdr, p_type) != PT_LOAD)
		return (struct segment){ 0 };
	return (struct segment){
		.bytes = slice(program->bytes, FIELD(program, header, Phdr, p_offset),
			       FIELD(program, header, Phdr, p_filesz)),
		.address = FIELD(program, header, Phdr, p_vaddr),
		.is_writable = FIELD(program, header, Phdr, p_flags) & PF_W,
	};
}

struct str program_search_data(const struct program *program, struct str mark)
{
	for (uint64_t i = 0, count = MIN(HEADER(program, e_phnum), MAX_SEGMENTS); i < count; i++) {
		struct segment segment = segment_at(program, i);
		const char *at = segment.is_writable ? memmem(segment.bytes.ptr, segment.bytes.len,
							      mark.ptr, mark.len)
						     : NULL;

		if (at)
			return str_skip(segment.bytes, at - segment.bytes.ptr);
	}
	return str_from("");
}

struct str program_at(const struct program *program, uint64_t address)
{
	for (uint64_t i = 0, count = HEADER(program, e_phnum); i < count; i++) {
		struct segment segment = segment_at(program, i);

		if (address - segment.address < segment.bytes.len)
			return str_skip(segment.bytes, address - segment.address);
	}
	return str_from("");
}
