"""Small tables that the reader's tests share."""

import numpy as np

from likelier.data.layouts.recognition import read_studies

HEADER = "study,events_treatment,n_treatment,events_control,n_control\n"
BODY = "Adams 2001,4,50,12,50\nBaker 2005,15,60,14,60\n"
COUNTS = [[4, 50, 12, 50], [15, 60, 14, 60]]
ROWS = [HEADER.strip().split(","), ["Adams 2001", *COUNTS[0]], ["Baker 2005", *COUNTS[1]]]


def counts_of(data):
    arms = [data.events_treatment, data.n_treatment, data.events_control, data.n_control]
    return np.array(arms).T.tolist()


def read_one(source, **options):
    (data,) = read_studies(source, **options)
    return data


def codes_of(data):
    return [note.code for note in data.notes]
