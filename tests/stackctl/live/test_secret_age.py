from stackctl.live.secret_age import last_change, unchanged_note


def secret(annotations=None, **days):
    """Returns a Secret made on day 1, with each key written on its day by its own manager."""
    writes = [
        {"time": f"2026-01-0{day}T00:00:00Z", "fieldsV1": {"f:data": {f"f:{key}": {}}}}
        for key, day in days.items()
    ]
    metadata = {"creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": writes}
    return {"metadata": metadata | {"annotations": annotations or {}}, "data": dict.fromkeys(days)}


def test_only_the_keys_that_are_read_count():
    assert last_change(secret(a=2, b=3), ["a"]).day == 2
    assert last_change(secret(a=2, b=3)).day == 3


def test_writes_of_the_same_values_do_not_count_but_the_next_one_does():
    once = unchanged_note(secret(a=2), secret(a=3))
    twice = unchanged_note(secret(once, a=3), secret(once, a=4))
    assert last_change(secret(once, a=3)).day == last_change(secret(twice, a=4)).day == 2
    assert last_change(secret(twice, a=5)).day == 5


def test_a_note_that_was_edited_into_nonsense_is_ignored():
    (name,) = unchanged_note(secret(a=2), secret(a=3))
    assert last_change(secret({name: "from AZ to 2026-01-03T00:00:00Z"}, a=3)).day == 3
