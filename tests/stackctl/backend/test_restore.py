from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from stackctl.backend.versions import StateHistory
from stackctl.errors import Failure


def test_a_state_that_no_version_would_keep_is_not_overwritten():
    s3 = Mock()
    version = {"VersionId": "old", "Key": ".pulumi/stacks/shop/qa.json", "LastModified": 0}
    s3.get_paginator().paginate.return_value = [{"Versions": [version]}]
    s3.get_object.return_value = {"Body": Mock(read=lambda: b'{"checkpoint": {}}')}
    s3.list_objects_v2.return_value = {}
    history = StateHistory(SimpleNamespace(s3=s3, bucket="state"), "shop", "qa")

    s3.get_bucket_versioning.return_value = {"Status": "Suspended"}
    with pytest.raises(Failure, match="present state would be lost"):
        history.restore("old")
    s3.put_object.assert_not_called()

    s3.get_bucket_versioning.return_value = {"Status": "Enabled"}
    history.restore("old")
    s3.put_object.assert_called_once()
