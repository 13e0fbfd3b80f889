"""The topic on which the correlator passes levels to the gateway."""

from grayline.model.vitals import Vitals
from grayline.runtime.topics import Topic

VITALS = Topic("vitals", Vitals)
