#include "oci/layers/tar.h"

#include "oci/tree/content.h"

#include <inttypes.h>
#include <stdio.h>

#define BLOCK_SIZE 512

struct header {
	char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
	char link[100], magic[8], user[32], group[32], major[8], minor[8], prefix[155], unused[12];
};

_Static_assert(sizeof(struct header) == BLOCK_SIZE, "a header is one block");

static const char zeros[2 * BLOCK_SIZE];

/* "LENGTH key=value\n", where the length counts its own digits. */
static void add_record(struct buf *records, const char *prefix, const char *key, struct str value)
{
	size_t rest = strlen(prefix) + strlen(key) + value.len + strlen(" =\n"), len = rest + 1;

	while (rest + snprintf(NULL, 0, "%zu", len) != len)
		len++;
	buf_printf(records, "%zu %s%s=", len, prefix, key);
	buf_put_str(records, value);
	buf_putc(records, '\n');
}

/* Writes zero-padded octal and a NUL. False if it does not fit. */
static bool put_octal(char *field, size_t width, uint64_t value)
{
	field[--width] = '\0';
	for (; width--; value >>= 3)
		field[width] = (char)('0' + (value & 7));
	return value == 0;
}

static void put_number(char *field, size_t width, uint64_t value, const char *key,
		       struct buf *records)
{
	char decimal[24];

	if (put_octal(field, width, value))
		return;
	put_octal(field, width, 0);
	snprintf(decimal, sizeof(decimal), "%" PRIu64, value);
	add_record(records, "", key, str_from(decimal));
}

static void put_name(char field[100], struct str name, const char *key, struct buf *records)
{
	memcpy(field, name.ptr, name.len < 100 ? name.len : 100);
	if (name.len > 100)
		add_record(records, "", key, name);
}

static bool write_block(struct header *header, struct sink sink, struct error *err)
{
	unsigned sum = 0;

	put_octal(header->mtime, sizeof(header->mtime), TREE_MTIME);
	memcpy(header->magic,
	       "ustar\0"
	       "00",
	       sizeof(header->magic));
	memset(header->checksum, ' ', sizeof(header->checksum));
	for (size_t i = 0; i < sizeof(*header); i++)
		sum += ((const unsigned char *)header)[i];
	put_octal(header->checksum, sizeof(header->checksum) - 1, sum);
	return sink_write(sink, header, sizeof(*header), err);
}

static bool write_records(const struct buf *records, struct sink sink, struct error *err)
{
	struct header header = { .name = "PaxHeader",
				 .mode = "0000644",
				 .uid = "0000000",
				 .gid = "0000000",
				 .type = 'x' };

	put_octal(header.size, sizeof(header.size), records->len);
	return write_block(&header, sink, err) &&
	       sink_write(sink, records->data, records->len, err) &&
	       tar_write_padding(records->len, sink, err);
}

static char type_of(const struct tree_entry *entry)
{
	if (S_ISREG(entry->mode))
		return tree_entry_is_hard_link(entry) ? '1' : '0';
	return S_ISLNK(entry->mode) ? '2' : S_ISDIR(entry->mode) ? '5' : '6';
}

bool tar_write_header(const struct tree_entry *entry, struct sink sink, struct error *err)
{
	struct header header = { .type = type_of(entry) };
	AUTO(buf) records = { 0 };
	AUTO(buf) name = { 0 };

	buf_puts(&name, entry->path + 1);
	if (S_ISDIR(entry->mode))
		buf_puts(&name, name.len ? "/" : "./");
	put_name(header.name, buf_str(&name), "path", &records);
	if (header.type == '1' || header.type == '2')
		put_name(header.link, str_from(entry->link ?: entry->hardlink + 1), "linkpath",
			 &records);
	put_octal(header.mode, sizeof(header.mode), entry->mode & 07777);
	put_number(header.uid, sizeof(header.uid), entry->uid, "uid", &records);
	put_number(header.gid, sizeof(header.gid), entry->gid, "gid", &records);
	put_number(header.size, sizeof(header.size), header.type == '0' ? entry->content.size : 0,
		   "size", &records);
	vec_each (xattr, &entry->xattrs)
		add_record(&records, "SCHILY.xattr.", xattr->name, xattr->value);
	return (!records.len || write_records(&records, sink, err)) &&
	       write_block(&header, sink, err);
}

bool tar_write_padding(uint64_t size, struct sink sink, struct error *err)
{
	return sink_write(sink, zeros, (BLOCK_SIZE - size % BLOCK_SIZE) % BLOCK_SIZE, err);
}

bool tar_write_entry(const struct store *store, const struct tree_entry *entry, struct sink sink,
		     struct error *err)
{
	return tar_write_header(entry, sink, err) &&
	       (type_of(entry) != '0' || (content_stream(store, entry, sink, err) &&
					  tar_write_padding(entry->content.size, sink, err)));
}

bool tar_write_end(struct sink sink, struct error *err)
{
	return sink_write(sink, zeros, sizeof(zeros), err);
}
