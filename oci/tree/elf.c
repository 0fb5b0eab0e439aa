#include "oci/tree/elf.h"

#include "base/io/file.h"
#include "oci/tree/content.h"

#include <elf.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_SEGMENTS 64
#define MAX_DYNAMIC_ENTRIES 512

static bool read_at(struct extent file, uint64_t offset, void *out, size_t size)
{
	return offset <= file.size && size <= file.size - offset &&
	       pread(file.fd, out, size, (off_t)(file.offset + offset)) == (ssize_t)size;
}

static const char *string_at(struct arena *arena, struct extent file, uint64_t offset)
{
	char text[NAME_MAX + 1] = "";

	return read_at(file, offset, text, MIN(NAME_MAX, file.size - offset)) && *text
		       ? arena_strdup(arena, text)
		       : NULL;
}

static uint64_t offset_of_address(const Elf64_Phdr *segments, uint64_t address)
{
	for (const Elf64_Phdr *segment = segments; segment < segments + MAX_SEGMENTS; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return UINT64_MAX;
}

static void read_libraries(struct arena *arena, struct extent file, const Elf64_Phdr *segments,
			   const Elf64_Phdr *dynamic, struct strings *out)
{
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES + 1] = { 0 };
	uint64_t names = UINT64_MAX;

	if (!read_at(file, dynamic->p_offset, entries,
		     MIN(dynamic->p_filesz, MAX_DYNAMIC_ENTRIES * sizeof(*entries))))
		return;
	for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_STRTAB)
			names = offset_of_address(segments, entry->d_un.d_ptr);
	for (const Elf64_Dyn *entry = entries; names < file.size && entry->d_tag != DT_NULL;
	     entry++) {
		const char *name = entry->d_tag == DT_NEEDED
					   ? string_at(arena, file, names + entry->d_un.d_val)
					   : NULL;

		if (name)
			strings_push(arena, out, name);
	}
}

bool linkage_read(struct arena *arena, const struct store *store, const struct tree_entry *file,
		  struct linkage *out, struct error *err)
{
	Elf64_Phdr segments[MAX_SEGMENTS] = { 0 };
	Elf64_Ehdr header;
	AUTO(extent) bytes = { .fd = -1 };

	*out = (struct linkage){ 0 };
	if (file->content.size < sizeof(header))
		return true;
	if (!content_open(store, file, &bytes, err))
		return false;
	if (!read_at(bytes, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_phnum > MAX_SEGMENTS ||
	    !read_at(bytes, header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
		return true;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (segments[i].p_type == PT_INTERP)
			out->loader = string_at(arena, bytes, segments[i].p_offset);
		if (segments[i].p_type == PT_DYNAMIC)
			read_libraries(arena, bytes, segments, &segments[i], &out->libraries);
	}
	return true;
}
