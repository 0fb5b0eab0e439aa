#include "builder/dockerfile/syntax/values.h"

#include "base/memory/buf.h"

#include <signal.h>
#include <sys/stat.h>

#define REALTIME_SIGNALS 15 /* named from either end */

bool ports_parse(struct arena *arena, const char *text, struct strings *ports, struct error *err)
{
	const char *colon = strrchr(text, ':'); /* Docker ignores a host's address and port */
	struct str range, protocol, from, to;
	uint64_t first, last;

	str_cut(str_from(colon ? colon + 1 : text), '/', &range, &protocol);
	if (!str_cut(range, '-', &from, &to))
		to = from;
	const char *name = protocol.len ? lowercase(arena, protocol) : "tcp";

	if (!str_to_uint(from, 10, &first) || !str_to_uint(to, 10, &last) || first > last ||
	    last > UINT16_MAX || !strings_contain(&STRINGS("tcp", "udp", "sctp"), name)) {
		fail(err, FAULT_INPUT, "\"%s\" is not a port", text);
		return fail_hint(err, "write 8080, 53/udp or 8000-8010");
	}
	if (ports->len + (last - first) >= MAX_PORTS)
		return fail(err, FAULT_INPUT, "there are more than %d ports", MAX_PORTS);
	for (unsigned port = first; port <= last; port++)
		strings_pushf(arena, ports, "%u/%s", port, name);
	return true;
}

static bool is_signal(struct arena *arena, struct str name)
{
	uint64_t number;

	if (str_to_uint(name, 10, &number))
		return number > 0;
	str_eat_prefix(&name, "sig");
	if (str_eat_prefix(&name, "rtmin+") || str_eat_prefix(&name, "rtmax-"))
		return str_to_uint(name, 10, &number) && number && number <= REALTIME_SIGNALS;
	for (int known = 1; known < NSIG; known++)
		if (sigabbrev_np(known) && str_is_nocase(name, sigabbrev_np(known)))
			return true;
	return strings_contain(&STRINGS("rtmin", "rtmax", "cld", "io", "iot"),
			       str_dup(arena, name));
}

bool signal_check(const char *text, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (is_signal(&scratch, str_from(lowercase(&scratch, str_from(text)))))
		return true;
	fail(err, FAULT_INPUT, "\"%s\" is not a signal", text);
	return fail_hint(err, "write a name such as SIGTERM, or a number");
}

static bool take_interval(struct str *rest, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "µs", 1000 },
		{ "ms", 1000000 },
		{ "s", 1000000000 },
		{ "m", 60000000000 },
		{ "h", 3600000000000 },
	};
	struct str whole = str_take(rest, DIGITS), fraction = { 0 };
	uint64_t count = 0;

	if (str_eat_prefix(rest, "."))
		fraction = str_take(rest, DIGITS);
	if (whole.len ? !str_to_uint(whole, 10, &count) : !fraction.len)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(units); i++) {
		uint64_t size = units[i].size;

		if (!str_eat_prefix(rest, units[i].name))
			continue;
		if (count >= (INT64_MAX - *nanoseconds) / size)
			return false;
		*nanoseconds += count * size;
		for (size_t at = 0; at < fraction.len; at++) {
			size /= 10;
			*nanoseconds += (fraction.ptr[at] - '0') * size;
		}
		return true;
	}
	return false;
}

bool interval_parse(const char *text, uint64_t *nanoseconds, struct error *err)
{
	struct str rest = str_from(streq(text, "0") ? "" : text);

	*nanoseconds = 0;
	while (rest.len) {
		if (!take_interval(&rest, nanoseconds)) {
			fail(err, FAULT_INPUT, "\"%s\" is not a duration", text);
			return fail_hint(err, "write a number and a unit, such as 30s or 1m30s");
		}
	}
	return !*nanoseconds || *nanoseconds >= 1000000 ||
	       fail(err, FAULT_INPUT, "\"%s\" is less than a millisecond", text);
}

/* The bits that a letter stands for, for all three classes of user. */
static uint32_t bits_of(char letter, uint32_t mode)
{
	switch (letter) {
	case 'r':
		return 0444;
	case 'w':
		return 0222;
	case 'x':
		return 0111;
	case 'X':
		return S_ISDIR(mode) || (mode & 0111) ? 0111 : 0;
	case 's':
		return S_ISUID | S_ISGID;
	case 't':
		return S_ISVTX;
	default: /* what u, g or o has now */
		return (mode >> (letter == 'u' ? 6 : letter == 'g' ? 3 : 0) & 7) * 0111;
	}
}

static uint32_t bits_of_classes(struct str classes)
{
	if (!classes.len || str_contains(classes, "a"))
		return 07777;
	return (str_contains(classes, "u") ? S_ISUID | S_IRWXU : 0) |
	       (str_contains(classes, "g") ? S_ISGID | S_IRWXG : 0) |
	       (str_contains(classes, "o") ? S_ISVTX | S_IRWXO : 0);
}

/* One clause, such as "go-w+r". */
static bool apply_clause(struct str clause, uint32_t *mode)
{
	uint32_t affected = bits_of_classes(str_take(&clause, "ugoa"));

	do {
		if (!clause.len || !strchr("+-=", *clause.ptr))
			return false;
		char action = *clause.ptr;
		uint32_t bits = 0;

		clause = str_skip(clause, 1);
		struct str letters = str_take(&clause, "rwxXstugo");

		for (size_t i = 0; i < letters.len; i++)
			bits |= bits_of(letters.ptr[i], *mode) & affected;
		if (action == '=')
			*mode &= ~affected;
		*mode = action == '-' ? *mode & ~bits : *mode | bits;
	} while (clause.len);
	return true;
}

bool chmod_apply(const char *text, uint32_t *mode, struct error *err)
{
	struct str rest = str_from(text);
	uint64_t number;

	if (str_to_uint(rest, 8, &number) && number <= 07777) {
		*mode = (*mode & S_IFMT) | number;
		return true;
	}
	for (struct str clause; str_next(&rest, ',', &clause);) {
		if (!apply_clause(clause, mode)) {
			fail(err, FAULT_INPUT, "\"%s\" is not a mode", text);
			return fail_hint(err, "write it as for chmod: 755, or u=rwX,go=rX");
		}
	}
	return true;
}
