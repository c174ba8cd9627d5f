/* ICDAR's text files. A row has four corners of a line of text, clockwise from its top left, and then the text. */
#ifndef GLIA_DATA_BOXES_ICDAR_H
#define GLIA_DATA_BOXES_ICDAR_H

#define ICDAR_FORMAT "ICDAR text"
#define ICDAR_ILLEGIBLE "###"

/* Fills eight coordinates and returns the text, or NULL if this is no such row. With `bare`, it may end with them. */
const char *glia_icdar_row(const char *row, bool bare, float *corners);

/* Whether the first text files in a folder, to any depth, have such rows with texts. */
bool glia_holds_icdar_pages(const char *folder, const char *encoding);

#endif
