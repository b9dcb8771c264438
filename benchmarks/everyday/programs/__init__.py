"""The programs, by family. Each is written as a NumPy user would, whatever suits one contestant."""

from benchmarks.everyday.programs import indexing, networks, points, products, recurrences, stencils

FAMILIES = {
    "stencils": stencils.ROWS,
    "recurrences": recurrences.ROWS,
    "points": points.ROWS,
    "networks": networks.ROWS,
    "indexing": indexing.ROWS,
    "products": products.ROWS,
}
PROGRAMS = {program.name: program for family in FAMILIES.values() for program in family}
