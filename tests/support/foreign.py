"""A program for arm64 that needs no compiler, and a recipe that runs it."""

import struct

from support.limits import table

GREETING = b"hello from arm64\n"


def arm64_program():
    """A static ELF file that prints GREETING."""

    def move(register, value):
        return 0xD2800000 | value << 5 | register

    call, address_in_x1 = 0xD4000001, 0x100000E1  # svc 0; adr x1, .+28
    write = [move(0, 1), address_in_x1, move(2, len(GREETING)), move(8, 64), call]
    body = struct.pack("<8I", *write, move(0, 0), move(8, 93), call) + GREETING
    base, start = 0x400000, 64 + 56
    size = start + len(body)
    header = struct.pack(
        "<16sHHIQQQI6H", b"\x7fELF\2\1\1", 2, 183, 1, base + start, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    return header + struct.pack("<II6Q", 1, 5, 0, base, base, size, size, 0x10000) + body


def arm64_recipe(project, *tables):
    project.write("hello", arm64_program()).chmod(0o755)
    image = table("[image]", name="foreign", platforms=["linux/arm64"], cmd=["/hello"])
    return "".join([image, table("[[file]]", path="/hello", source="hello"), *tables])


GREET = table("[[run]]", name="greet", command=["/hello"])
