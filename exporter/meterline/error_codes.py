"""The error codes that may be recorded. SDKs copy codes from responses unchecked."""

# Error types, and the stop reasons that end a message early.
_ANTHROPIC_TYPES = """
    api_error authentication_error billing_error conflict_error invalid_request_error
    memory_path_conflict_error memory_precondition_failed_error model_context_window_exceeded
    not_found_error overloaded_error permission_error rate_limit_error refusal request_too_large
    schema_enforcement_failed server_timeout timeout_error
"""

# `error.details.error_code`.
_ANTHROPIC_CODES = """
    already_member api_key_requester_unconfirmed api_key_scope_missing approval_required
    authorization_check_unavailable available_tools_limit_exceeded baa_confirmation_required
    block_not_recorded block_not_removed bundle_attachment_not_supported bundle_limit_exceeded
    bundle_on_call cannot_invite_emails_with_unverified_domains cannot_remove_last_member
    cannot_sign_out_managed_member cannot_sign_out_membership_admin cannot_sign_out_owner
    cannot_sign_out_primary_owner cannot_sign_out_privileged_member cannot_sign_out_self
    change_outcome_unknown claude_code_key_creator_not_member claude_code_version_too_old
    claude_tag_credentials_not_enabled claude_tag_writes_not_enabled cmek_context_unavailable
    cmek_feature_unsupported cmek_key_disabled cmek_key_network_blocked cmek_key_unreachable
    cmek_not_approved cmek_not_ruled_out cmek_operation_unsupported compaction_block_ambiguous
    compaction_block_misplaced compaction_content_mismatch compaction_incomplete_turn
    compaction_nothing_to_summarize compaction_signature_invalid compaction_too_many_tool_references
    compaction_tool_changes_mismatch compaction_unavailable compliance_api_in_use
    compliance_configuration_restricted concurrent_membership_change connector_previously_removed
    connector_request_approved connector_request_denied connector_requires_setup
    connector_unavailable contract_spend_limit_reached credential_already_exists
    credential_auth_required credential_host_in_use credential_host_not_allowed
    credential_host_restricted credential_limit_exceeded credential_read_only
    document_text_limit_exceeded domain_already_exists domain_limit_exceeded domain_read_only
    eligibility_list_file_retired eligibility_list_not_found email_domain_not_allowed
    enforced_spend_limit_reached environment_archived environment_create_disabled
    environment_not_found environment_update_disabled external_key_changed
    external_key_in_workspace_policy external_key_not_found external_key_provider_mismatch
    external_key_validation_failed external_key_validation_timed_out external_storage_in_use
    external_storage_in_workspace_policy external_storage_not_available file_expired
    file_not_downloadable gcp_project_controlled_by_another_organization gcp_project_not_verified
    grant_required heartbeat_precondition_failed human_review_not_available
    human_review_on_with_external_storage image_dimensions_too_large inference_geo_required
    invalid_config_type_change invalid_metadata invalid_storage_arn invalid_tag_value
    invite_already_exists ip_allowlist_busy ip_allowlist_cannot_remove_last_range
    ip_allowlist_changes_disabled ip_allowlist_duplicate_range ip_allowlist_range_too_broad
    ip_allowlist_too_many_changes ip_allowlist_too_many_ranges ip_allowlist_version_mismatch
    ip_allowlist_would_lock_out ip_not_in_allowed_range key_profile_mismatch
    legal_attestation_required linked_billing_required linked_organization_billing_unavailable
    linked_organization_spend_limit_reached mcp_server_name_invalid media_download_failed
    media_processing_failed org_api_key_limit_exceeded org_member_limit_exceeded
    organization_level_scoped_api_key_required organization_mcp_servers_disabled
    organization_media_urls_disabled organization_not_eligible organization_not_enrolled_in_beta
    organization_on_hold organization_type_not_supported organization_url_fetch_disabled
    parent_organization_required plugin_limit_exceeded plugin_name_taken plugin_not_available
    provider_not_allowed ramp_limit_exceeded rbac_group_grants_owner_access
    rbac_group_managed_settings_not_found rbac_group_not_found rbac_group_order_limit_exceeded
    rbac_group_owner_access_unconfirmed rbac_role_not_found region_not_supported
    registration_pending remote_sessions_not_enabled report_page_too_large repository_limit_exceeded
    repository_not_available repository_read_only repository_renamed repository_writable
    request_body_encoding_invalid request_body_encoding_unsupported request_body_timeout
    request_body_too_large_after_decoding request_json_values_limit_exceeded
    resumption_request_changed resumption_token_check_unavailable resumption_token_invalid
    resumption_token_required resumption_token_unusable sandbox_egress_restricted scan_failed
    scan_pending schema_compilation_rate_limit_exceeded settings_document_limit_exceeded
    settings_history_limit_exceeded skill_name_taken skill_read_blocked_undecryptable
    slack_channel_set_up_environment_not_found slack_channel_set_up_settings_conflict
    slack_channel_set_up_settings_refused spend_limits_admin_api_writes_not_enabled
    storage_already_registered storage_attach_limit_reached storage_attached_during_archive
    storage_capacity_reached storage_changed_concurrently storage_in_use storage_not_approved
    storage_not_attachable storage_not_ready storage_profile_mismatch storage_profile_still_required
    storage_quota_exceeded storage_verification_failed tag_key_archived tag_key_not_list
    tag_value_archived tag_value_not_on_list thread_already_continued thread_continue_in_flight
    thread_fingerprint_mismatch thread_not_found thread_unsupported_request
    too_many_connector_requests too_many_connectors too_many_listed_tag_values
    too_many_report_groups too_many_unlisted_tag_values tool_name_conflict tool_reference_unresolved
    transcripts_storage_required unknown_tag_key unsupported_charset unsupported_region
    user_profile_billing_not_authorized user_profile_cleared user_profile_not_billable
    user_profile_not_found user_profile_required workspace_api_key_limit_exceeded
    workspace_changed_concurrently workspace_created_incomplete workspace_human_review_disabled
    workspace_member_limit_exceeded workspace_policy_violation
"""

# What the SDK's own spans give as `error.type` when the API named none.
_ANTHROPIC_TRACING = """
    client_error client_timeout_error connection_error tool_error
"""

# Session and workflow errors, stop reasons, and reasons for denying a tool call.
_MANAGED_AGENTS = """
    billing_error budget_reached compaction_limit_reached_error credential_host_unreachable_error
    file_not_found_error high_risk image_dimensions_too_large_error indeterminate
    max_workflow_runs_error mcp_authentication_failed_error mcp_connection_failed_error
    media_download_failed_error media_processing_failed_error media_rejected_error
    model_overloaded_error model_rate_limited_error model_request_failed_error program_error
    repository_authentication_error repository_checkout_error repository_clone_error
    repository_forbidden_error repository_not_found_error retries_exhausted thread_limit_error
    timeout_error tool_use_limit_reached_error unknown_error
"""

# HTTP error types and codes, failed and incomplete responses, and agent turns.
_OPENAI = """
    active_turn_not_steerable api_key_spend_limit_exceeded audio_input_unavailable
    authentication_error billing_not_active bio_policy connection_failed content_filter
    content_policy_violation context_length_exceeded credit_balance_exhausted cyber_policy
    data_residency_mismatch empty_image_file executor_version_incompatible failed_to_download_image
    flex_unavailable image_content_policy_violation image_file_not_found image_file_too_large
    image_parse_error image_too_large image_too_small insufficient_quota internal_error
    invalid_api_key invalid_base64_image invalid_image invalid_image_format invalid_image_mode
    invalid_image_url invalid_prompt invalid_request invalid_request_error max_messages
    max_output_tokens misalignment_policy_violation model_not_found moderation_blocked
    organization_spend_limit_exceeded organization_usage_limit_exceeded project_spend_limit_exceeded
    rate_limit_error rate_limit_exceeded reasoning_deadline_exceeded request_timeout
    resource_not_found sandbox_error server_error server_is_overloaded server_overloaded
    service_unavailable_error session_budget_exceeded slow_down steered unsupported_image_media_type
    usage_limit_exceeded vector_store_timeout
"""

# Status names, which Gemini and xAI use.
_GRPC = """
    ABORTED ALREADY_EXISTS CANCELLED DATA_LOSS DEADLINE_EXCEEDED FAILED_PRECONDITION INTERNAL
    INVALID_ARGUMENT NOT_FOUND OUT_OF_RANGE PERMISSION_DENIED RESOURCE_EXHAUSTED UNAUTHENTICATED
    UNAVAILABLE UNIMPLEMENTED UNKNOWN
"""

# The runtime service's exceptions.
_BEDROCK = """
    AccessDeniedException ConflictException InternalServerException ModelErrorException
    ModelNotReadyException ModelStreamErrorException ModelTimeoutException ResourceNotFoundException
    ServiceQuotaExceededException ServiceUnavailableException ThrottlingException
    ValidationException
"""

ERROR_CODES: frozenset[str] = frozenset(
    code
    for codes in (
        _ANTHROPIC_TYPES,
        _ANTHROPIC_CODES,
        _ANTHROPIC_TRACING,
        _MANAGED_AGENTS,
        _OPENAI,
        _GRPC,
        _BEDROCK,
    )
    for code in codes.split()
)
