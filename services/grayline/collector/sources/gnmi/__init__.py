"""Serialized gNMI SubscribeResponses, in OpenConfig or SONiC database paths."""
