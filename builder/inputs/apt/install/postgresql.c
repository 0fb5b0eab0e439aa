/* The layouts are those of PostgreSQL's pg_control.h, xlogrecord.h and xlog_internal.h. */
#include "builder/inputs/apt/install/postgresql.h"

#include "base/text/path.h"
#include "oci/tree/content.h"

#include <sys/stat.h>

#define FIRST_SEGMENT "pg_wal/000000010000000000000001"
#define OLDEST_VERSION 1201
#define NEWEST_VERSION 1700
#define SHUT_DOWN 1
#define PAGE_SIZE 8192
#define PAGE_HEADER_SIZE 24
#define FIRST_HEADER_SIZE 40
#define IDENTIFIER_IN_SEGMENT 24
#define NONCE_SIZE 32

struct checkpoint {
	uint64_t redo;
	uint8_t counters[56];
	int64_t time;
	uint8_t more_counters[16];
};

struct control {
	uint64_t identifier;
	uint32_t version, catalog_version, state;
	int64_t time;
	uint64_t checkpoint_at;
	struct checkpoint checkpoint;
	/* Each version has its own settings. The nonce and a checksum follow, and then zeros. */
	uint8_t rest[PAGE_SIZE - 128];
};

struct __attribute__((packed)) record {
	uint8_t header[20];
	uint32_t checksum; /* of what follows, and then of the header */
	uint8_t kind, size;
	struct checkpoint checkpoint;
};

static uint32_t crc32c(uint32_t before, const void *bytes, size_t len)
{
	uint32_t crc = ~before;

	for (size_t i = 0; i < len; i++) {
		crc ^= ((const uint8_t *)bytes)[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	return ~crc;
}

static uint32_t record_checksum(const struct record *record)
{
	const size_t data_at = offsetof(struct record, kind);

	return crc32c(crc32c(0, (const char *)record + data_at, sizeof(*record) - data_at),
		      record->header, sizeof(record->header));
}

/* Where in `rest` the checksum lies, or zero. */
static size_t find_checksum(const struct control *control)
{
	uint32_t crc = crc32c(0, control, offsetof(struct control, rest));

	for (size_t at = 0; at < sizeof(control->rest); at += sizeof(crc)) {
		if (at >= NONCE_SIZE && memcmp(control->rest + at, &crc, sizeof(crc)) == 0)
			return at;
		crc = crc32c(crc, control->rest + at, sizeof(crc));
	}
	return 0;
}

static bool settle_control(struct control *control, int64_t epoch)
{
	size_t at = find_checksum(control);

	if (!at || control->version < OLDEST_VERSION || control->version > NEWEST_VERSION)
		return false;
	if (control->state != SHUT_DOWN || control->checkpoint.redo != control->checkpoint_at)
		return false;
	control->identifier = (uint64_t)epoch << 32;
	control->time = control->checkpoint.time = epoch;
	/* It only hides which users exist, and is no secret from whoever has the image. */
	memset(control->rest + at - NONCE_SIZE, 0, NONCE_SIZE);
	uint32_t crc = crc32c(0, control, offsetof(struct control, rest) + at);

	memcpy(control->rest + at, &crc, sizeof(crc));
	return true;
}

/* A record that reaches the end of a page goes on after the next one's header. */
static size_t place_of_byte(size_t record_at, size_t index)
{
	return record_at + index +
	       (record_at % PAGE_SIZE + index >= PAGE_SIZE ? PAGE_HEADER_SIZE : 0);
}

/* After a clean shutdown only the last record is read. The others each hold a time, and go. */
static bool settle_segment(struct str old, const struct control *control, char *new)
{
	struct record record;

	/* The log begins with segment 1, so a place in it is a segment's size further on. */
	if (old.len < PAGE_SIZE || old.len % PAGE_SIZE || control->checkpoint_at / old.len != 1)
		return false;
	const size_t at = control->checkpoint_at % old.len;
	const size_t last = place_of_byte(at, sizeof(record) - 1);

	if (last >= old.len)
		return false;
	for (size_t i = 0; i < sizeof(record); i++)
		((char *)&record)[i] = old.ptr[place_of_byte(at, i)];
	if (record.checksum != record_checksum(&record))
		return false;
	record.checkpoint = control->checkpoint;
	record.checksum = record_checksum(&record);
	for (size_t page = at - at % PAGE_SIZE; page <= last; page += PAGE_SIZE)
		memcpy(new + page, old.ptr + page, PAGE_HEADER_SIZE);
	memcpy(new, old.ptr, FIRST_HEADER_SIZE);
	memcpy(new + IDENTIFIER_IN_SEGMENT, &control->identifier, sizeof(control->identifier));
	for (size_t i = 0; i < sizeof(record); i++)
		new[place_of_byte(at, i)] = ((const char *)&record)[i];
	return true;
}

bool postgresql_settle(struct image_state *state, const char *folder, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct store *store = state->ctx->store;
	const struct tree_entry *file =
		tree_find(state->tree, arena_printf(&scratch, "%s" POSTGRESQL_CONTROL, folder));
	const struct tree_entry *log =
		tree_find(state->tree, path_join(&scratch, folder, FIRST_SEGMENT));
	struct control control;
	struct str bytes, segment;

	if (!log || !S_ISREG(log->mode) || log->content.size > 64 * MIB ||
	    file->content.size != sizeof(control))
		return true;
	if (!content_read(&scratch, store, file, &bytes, err) ||
	    !content_read(&scratch, store, log, &segment, err))
		return false;
	char *settled = arena_alloc(&scratch, segment.len + 1);

	memcpy(&control, bytes.ptr, sizeof(control));
	if (!settle_control(&control, state->lock->epoch) ||
	    !settle_segment(segment, &control, settled))
		return true;
	/* Counters, with the time of their last reset. */
	tree_remove(state->tree, path_join(&scratch, folder, "pg_stat/pgstat.stat"));
	return tree_write_file(state->tree, store, log->path, 0600, log->origin,
			       (struct str){ settled, segment.len }, err) &&
	       tree_write_file(state->tree, store, file->path, 0600, file->origin,
			       (struct str){ (const char *)&control, sizeof(control) }, err);
}
